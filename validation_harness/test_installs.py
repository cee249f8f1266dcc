"""However a project is laid out and installed, a slowdown in the working tree must show."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest

from tests.judge.change_projects import FAST, SLOW, benchmark_of, changes
from tests.support import ALL_PLUGINS, Repo
from validation_harness.scratch_environments import create_environment, install, uv

SETTINGS = "[tool.pytest-arbor]\nthreshold = 0.3\nlong_run = 0.05\n"
IGNORED = "__pycache__/\n*.egg-info/\nbuild/\n*.so\n_version.py\n"
BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "flit_core": "flit_core.buildapi",
    "poetry-core": "poetry.core.masonry.api",
    "uv_build": "uv_build",
    "scikit-build-core": "scikit_build_core.build",
    "meson-python": "mesonpy",
}
EXTENSION = """
#include <Python.h>
static PyObject *total(PyObject *self, PyObject *n) {
    volatile long sum = 0;
    for (long i = 0, end = PyLong_AsLong(n) * REPEATS; i < end; i++) sum += i;
    Py_RETURN_NONE;
}
static PyMethodDef methods[] = {{"total", total, METH_O, NULL}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", NULL, -1, methods};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""


def pyproject(name, backend, more=""):
    return (
        f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"\n'
        f'[project]\nname = "{name}"\nversion = "1"\ndescription = ""\n{more}\n{SETTINGS}'
    )


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return create_environment(tmp_path_factory.mktemp("shared") / "env", "setuptools")


@pytest.fixture
def repo(tmp_path, python):
    return Repo.create(tmp_path / "project", python=python).write({".gitignore": IGNORED})


def test_editable_installs_of_every_backend_in_one_repository(repo):
    """None is where we would look by ourselves, so only its install leads to it."""
    packages = {
        # Import name: backend, where the package lies, settings.
        "tools_src": ("setuptools", "src/tools_src", ""),
        "tools_flat": ("setuptools", "tools_flat", ""),
        "tools_mapped": (
            "setuptools",
            "code",
            '[tool.setuptools]\npackages = ["tools_mapped"]\npackage-dir = {tools_mapped = "code"}',
        ),
        "space.one": ("setuptools", "src/space/one", ""),
        "space.two": ("setuptools", "space/two", '[tool.setuptools.packages.find]\ninclude = ["space*"]'),
        "by_hatch": ("hatchling", "src/by_hatch", ""),
        "by_flit": ("flit_core", "by_flit", ""),
        "by_poetry": ("poetry-core", "src/by_poetry", ""),
        "by_uv": ("uv_build", "src/by_uv", ""),
        "by_scikit": ("scikit-build-core", "src/by_scikit", "[tool.scikit-build]\nwheel.cmake = false"),
    }
    names = {module: module.replace(".", "_") for module in packages}
    files, edits = {"pyproject.toml": SETTINGS}, {}
    for module, (backend, folder, more) in packages.items():
        name = names[module]
        place = f"vendor/{name}/{folder}"
        files[f"vendor/{name}/pyproject.toml"] = pyproject(name, backend, more)
        files[f"{place}/__init__.py"] = ""
        files[f"{place}/work.py"], edits[f"{place}/work.py"] = FAST, "from .added import total"
        edits[f"{place}/added.py"] = SLOW
        # The base must not be served the checkout's new module either.
        files[f"tests/test_{name}.py"] = (
            f"def test_{name}(benchmark):\n    try:\n        from {module}.added import total\n"
            f"    except ImportError:\n        from {module}.work import total\n    benchmark(total, 1000)\n"
        )
    files["tests/test_children.py"] = f"""
    import pathlib, subprocess, sys

    def test_child_processes_import_from_the_side():
        code = "import importlib; print(*(importlib.import_module(m).__file__ for m in {list(packages)}))"
        loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd="/").split()
        assert [path.startswith(str(pathlib.Path(__file__).parents[1])) for path in loaded] == [True] * {len(packages)}
    """
    repo.commit(files)
    install(repo.python, *(f"--editable={repo.path / 'vendor' / name}" for name in names.values()))
    assert changes(repo.write(edits).judge("--arbor")) == dict.fromkeys(names.values(), "worse")


def test_a_child_that_would_import_the_installed_project_leaves_no_verdict(repo):
    test = """
    import os, subprocess, sys

    def run(benchmark, command, **options):
        benchmark.pedantic(subprocess.run, (command,), dict(check=True, **options))

    def test_led(benchmark):
        run(benchmark, [sys.executable, "-Wignore::ImportWarning", "-c", "import tool; tool.main()", "-I"])

    def test_other_program(benchmark):
        run(benchmark, ["/bin/sh", "-c", "true"], env={})

    def test_isolated(benchmark):
        run(benchmark, [sys.executable, "-B", "-I", "-c", "pass"])

    def test_shell(benchmark):
        run(benchmark, f"'{sys.executable}' -sE -c pass", shell=True)

    def test_script(benchmark):
        run(benchmark, [os.path.join(os.path.dirname(sys.executable), "tool")], env={"LANG": "C"})
    """
    module = "import time\ndef main():\n    time.sleep({})\n"
    settings = pyproject("tool", "flit_core", 'scripts = {tool = "tool:main"}')
    repo.commit({"pyproject.toml": settings, "src/tool.py": module.format(0), "tests/test_tool.py": test})
    repo.write({"src/tool.py": module.format(0.5)})
    assert changes(repo.judge("--arbor", "-k", "test_led or isolated"))["led"] == "worse"

    install(repo.python, "--editable", repo.path)
    assert changes(repo.judge("--arbor", "-k", "test_led or other"))["led"] == "worse"
    for name in ("test_isolated", "test_shell", "test_script"):
        run = repo.pytest("--arbor", "-k", name)
        assert run.code == 5
        assert f"{name} starts" in " ".join(run.output.split())


def test_meson_pythons_finder(repo, tmp_path, monkeypatch):
    repo.python = create_environment(tmp_path / "env", "meson-python", "ninja")
    monkeypatch.setenv("PATH", str(Path(repo.python).parent), prepend=":")
    meson = """
    project('by_meson')
    import('python').find_installation().install_sources('pkg/__init__.py', 'pkg/work.py', subdir: 'by_meson')
    """
    files = {"pyproject.toml": pyproject("by_meson", "meson-python"), "meson.build": meson, "pkg/__init__.py": ""}
    repo.commit({**files, "pkg/work.py": FAST, "tests/test_work.py": benchmark_of("by_meson.work")})
    install(repo.python, "--no-build-isolation", "--editable", repo.path)
    assert changes(repo.write({"pkg/work.py": SLOW}).judge("--arbor")) == {"speed": "worse"}


def test_a_plain_install_from_a_subfolder_with_a_generated_version_file(repo):
    hook = '[tool.hatch.build.hooks.version]\npath = "src/plain/_version.py"'
    repo.commit(
        {
            "libs/plain/pyproject.toml": pyproject("plain", "hatchling", hook),
            "libs/plain/src/plain/__init__.py": "from ._version import __version__",
            "libs/plain/src/plain/work.py": FAST,
            "libs/plain/tests/test_work.py": benchmark_of("plain.work"),
        }
    )
    install(repo.python, repo.path / "libs/plain")
    repo.write({"libs/plain/src/plain/work.py": SLOW})
    assert changes(repo.judge("--arbor", cwd="libs/plain")) == {"speed": "worse"}


def test_a_uv_project_with_its_environment_inside(repo):
    repo.commit(
        {
            "pyproject.toml": pyproject("synced", "uv_build"),
            "src/synced/__init__.py": FAST,
            "tests/test_work.py": benchmark_of("synced"),
        }
    )
    repo.python = create_environment(repo.path / ".venv")
    uv("sync", "--inexact", "--python", repo.python, cwd=repo.path)
    assert changes(repo.write({"src/synced/__init__.py": SLOW}).judge("--arbor")) == {"speed": "worse"}


def test_an_edit_and_a_new_commit_in_a_submodule(repo, tmp_path):
    Repo.create(tmp_path / "library").commit({"work.py": FAST, ".gitignore": IGNORED})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "app/library")
    repo.commit(
        {"pyproject.toml": SETTINGS, "app/__init__.py": "", "tests/test_a.py": benchmark_of("app.library.work")}
    )
    run = repo.write({"app/library/work.py": SLOW}).judge("--arbor")
    assert changes(run) == {"speed": "worse"}
    repo.git("-C", "app/library", "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qam", "slow")
    assert changes(repo.commit().judge("--arbor-gate=HEAD~1")) == {"speed": "worse"}


@pytest.mark.parametrize("editable", [True, False], ids=["editable", "plain"])
def test_a_c_extension_is_shared_only_while_its_source_is_the_same(repo, editable):
    name = f"native_{editable}".lower()
    setup = f"import setuptools as s\ns.setup(ext_modules=[s.Extension('{name}.fast', ['src/{name}/fast.c'])])"
    source = f"src/{name}/fast.c"
    repo.commit(
        {
            "pyproject.toml": pyproject(name, "setuptools"),
            "setup.py": setup,
            source: EXTENSION.replace("REPEATS", "10"),
            f"src/{name}/__init__.py": f"from . import fast\n{FAST}",
            "tests/test_work.py": benchmark_of(name, "python") + benchmark_of(f"{name}.fast", "c"),
        }
    )
    install(repo.python, "--no-build-isolation", *["--editable"] * editable, repo.path)
    repo.write({f"src/{name}/__init__.py": f"from . import fast\n{SLOW}"})
    assert changes(repo.judge("--arbor", "--arbor-measure-all")) == {"python": "worse", "c": "same"}

    run = repo.write({source: EXTENSION.replace("REPEATS", "80")}).judge("--arbor")
    assert run.code == 5
    assert "Set `build`" in run.output
    if editable:
        repo.write({"pyproject.toml": pyproject(name, "setuptools") + 'build = "python setup.py build_ext -i"'})
        assert changes(repo.judge("--arbor")) == {"python": "worse", "c": "worse"}


def test_a_pytest_plugin_in_a_linked_worktree_with_an_odd_path(repo, tmp_path):
    entry = '[project.entry-points.pytest11]\nplug = "plug"'
    plugin = "import pytest\ndef pytest_configure(): pass\n@pytest.fixture\ndef summer():\n    return total\n"
    repo.commit(
        {
            "pyproject.toml": pyproject("plug", "hatchling", entry),
            "src/plug/__init__.py": plugin + FAST,
            "tests/test_work.py": "def test_speed(benchmark, summer):\n    benchmark(summer, 1000)",
        }
    ).git("worktree", "add", "-q", "--detach", "../my prój $x")
    linked = Repo(tmp_path / "my prój $x", create_environment(tmp_path / "env"), ALL_PLUGINS)
    install(linked.python, "--editable", linked.path.as_uri())
    linked.commit({"src/plug/__init__.py": plugin + SLOW})
    assert changes(linked.judge("--arbor-gate=main")) == {"speed": "worse"}


def test_a_change_that_brings_the_first_extension(repo):
    repo.with_benchmark({"pyproject.toml": SETTINGS, "work.py": SLOW, "tests/test_work.py": benchmark_of("work")})
    rewritten = {
        "pyproject.toml": f'{SETTINGS}build = "python setup.py build_ext -i"',
        "setup.py": "import setuptools as s\ns.setup(py_modules=[], ext_modules=[s.Extension('fast', ['fast.c'])])",
        "fast.c": EXTENSION.replace("REPEATS", "1"),
        "work.py": "from fast import total",
    }
    assert changes(repo.write(rewritten).judge("--arbor-gate=main")) == {"speed": "better"}


@pytest.mark.parametrize("name", ["tomli_w", "pluggy", "rich"])
def test_a_project_that_we_or_pytest_depend_on(repo, tmp_path, name):
    shutil.copytree(Path(sysconfig.get_path("purelib"), name), repo.path / "src" / name)
    module = repo.path / f"src/{name}/__init__.py"
    original = module.read_text("utf-8")
    repo.commit(
        {
            "pyproject.toml": pyproject(name, "hatchling").replace('version = "1"', 'version = "1.99"'),
            f"src/{name}/__init__.py": original + FAST,
            "tests/test_work.py": benchmark_of(name),
        }
    )
    repo.python = create_environment(tmp_path / "env")
    install(repo.python, "--no-deps", "--editable", repo.path)
    run = repo.write({f"src/{name}/__init__.py": original + SLOW}).judge("--arbor")
    assert changes(run) == {"speed": "worse"}


AS_DICTS = """
import attrs

Point = attrs.make_class("Point", list("abcdefgh"))
POINTS = [Point(*range(8)) for _ in range(50)]

def export():
    return [attrs.asdict(point) for point in POINTS]
"""
CHECKS_ITS_ORIGINS = """
import pathlib, attrs, shapes

def test_speed(benchmark):
    side = pathlib.Path(__file__).parents[1]
    assert f"attrs=={attrs.__version__}" in (side / "pyproject.toml").read_text()
    assert "site-packages" in shapes.__file__ or shapes.__file__.startswith(str(side))
    benchmark(shapes.export)
"""


@pytest.mark.parametrize(
    "command", ["pip install -r requirements.txt", "uv sync", "pip install .", "uv pip install --system -e ."]
)
def test_each_side_gets_its_own_attrs_and_the_users_stays(repo, command):
    """`attrs.asdict` takes over twice as long in the older release."""
    # In the last three, only the install leads to the package.
    package = "shapes" if "requirements" in command else "odd/place/shapes"

    def pinning(version):
        more = f'dependencies = ["attrs=={version}"]\n'
        more += f'[tool.hatch.build]\nonly-include = ["{package}"]\nsources = ["odd/place"]'
        settings = f'{pyproject("shapes", "hatchling", more)}install = "{command}"\n'
        return {"pyproject.toml": settings, "requirements.txt": f"attrs=={version}\n"}

    repo.write({f"{package}/__init__.py": AS_DICTS, "tests/test_shapes.py": CHECKS_ITS_ORIGINS})
    repo.commit(pinning("25.4.0")).commit(pinning("25.3.0"))
    install(repo.python, "attrs==25.3.0")
    users = Path(repo.python).parents[1]
    before = sorted(users.glob("lib/*/site-packages/*-info"))
    path = os.pathsep.join((f"{users}/bin", sysconfig.get_path("scripts"), os.environ["PATH"]))
    run = repo.judge("--arbor-gate=HEAD~1", env={"PATH": path, "VIRTUAL_ENV": str(users)})
    assert (run.verdict, changes(run)) == ("regressed", {"speed": "worse"}), run.output
    assert sorted(users.glob("lib/*/site-packages/*-info")) == before
