"""Repositories that already hold their baseline, which each test gets a copy of."""

import functools
import json
import shutil

from tests.support import Repo


def pyproject(**settings):
    """The threshold is wide, so that only effects too large to miss count, and none needs a long run to show."""
    table = "".join(
        f"{name} = {json.dumps(value)}\n" for name, value in {"threshold": 0.2, "long_run": 0.05, **settings}.items()
    )
    return f'[tool.pytest.ini_options]\npythonpath = ["."]\ntestpaths = ["tests"]\n\n[tool.pytest-arbor]\n{table}'


def copy_of(prepare, tmp_path):
    """`prepare` commits a project and starts its tree. It runs once in each process."""
    shutil.copytree(_template(prepare, tmp_path.parent).path, tmp_path / "project", symlinks=True)
    return Repo(tmp_path / "project")


@functools.cache
def _template(prepare, folder):
    repo = Repo.create(folder / f"{prepare.__module__}.{prepare.__name__}" / "project")
    prepare(repo)
    run = repo.judge("--arbor-baseline")
    assert run.code == 0, run.output
    return repo


def list_child(repo, files, parent="root"):
    """Add a node as one does by hand, which starts no Python: an id in `children`, and a patch against HEAD."""
    tree = repo.tree
    node = f"node_{sum(len(each['children']) for each in tree['nodes'].values()) + 1:02}"
    tree["nodes"][parent]["children"].append(node)
    repo.write({f"patches/{node}.patch": repo.patch_of(files).read_bytes(), "arbor_tree.json": json.dumps(tree)})
    return node


def evaluate(repo, files, parent="root", **options):
    return repo.judge("--arbor-evaluate", list_child(repo, files, parent), **options)
