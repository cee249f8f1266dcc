import shutil

from pytest_arbor.workspace.project import Project
from pytest_arbor.workspace.scratch import scratch_space

# Without its janitor, as when the machine loses power.
DIES = """
import contextlib, os, pathlib
from pytest_arbor.workspace import git, project, scratch
scratch.janitor = lambda *_: contextlib.nullcontext()
with scratch.scratch_space(project.Project.find(pathlib.Path())) as space:
    git.git(".", "worktree", "add", "--detach", str(space.new_side_folder()))
    os._exit(0)
"""


def test_the_next_run_reclaims_a_dead_one_and_leaves_others_alone(repo, tmp_path):
    project = Project.find(repo.commit().path)
    repo.git("worktree", "add", "--detach", str(tmp_path / "mine"))
    (tmp_path / "mine").rename(tmp_path / "unmounted")
    with scratch_space(project) as live:
        repo.git("worktree", "add", "--detach", str(live.new_side_folder()))
        assert repo.run("-c", DIES).code == 0
        [dead] = (tmp_path / "tmp").glob("arbor-*")
        with scratch_space(project):
            assert not dead.exists()
            assert len(repo.git("worktree", "list").splitlines()) == 3
    assert not live.folder.exists()
    assert [path.name for path in (project.git_dir / "worktrees").iterdir()] == ["mine"]


def test_a_copy_of_the_repository_leaves_the_originals_run_alone(repo, tmp_path):
    with scratch_space(Project.find(repo.commit().path)) as live:
        shutil.copytree(repo.path, tmp_path / "copy")
        with scratch_space(Project.find(tmp_path / "copy")):
            assert live.folder.exists()
