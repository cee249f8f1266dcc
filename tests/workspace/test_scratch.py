import pytest

from pytest_arbor.workspace.scratch import scratch_space

# A fork dies before the first step that touches a file, the next before the second, and so on to the end of a run.
# They have no janitor, as when the machine loses power. After each death, another run is made.
DIES_AT_EVERY_STEP = """
import contextlib, itertools, os, pathlib, sys, tempfile
from pytest_arbor.workspace import project, scratch, temporary, versions

scratch.janitor = lambda *_: contextlib.nullcontext()
temporary.kill_tagged = lambda tag: None
here, folder = project.Project.find(pathlib.Path()), pathlib.Path(tempfile.gettempdir())

def run():
    with scratch.scratch_space() as space, versions.private_index(here.top, None):
        space.new_side_folder().mkdir()

def die_at(step):
    steps = itertools.count()
    touches = ("open", "os.mkdir", "os.remove", "os.rmdir", "fcntl.flock")
    sys.addaudithook(lambda event, _: event in touches and next(steps) == step and os._exit(9))

run()
usual, abandoned = set(folder.rglob("*")), 0
for step in itertools.count():
    if not (victim := os.fork()):
        (folder / "arbor-left").mkdir()
        (temporary.lasting_folder("tickets") / "arbor-left").touch()
        die_at(step)
        run()
        os._exit(0)
    died = os.waitpid(victim, 0)[1]
    abandoned += any(folder.glob("arbor-????????"))
    run()
    assert set(folder.rglob("*")) == usual, step
    if not died:
        break
assert abandoned > 5
"""


@pytest.fixture(autouse=True)
def _own_temporary_folder(repo, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", repo.environment()["TMPDIR"])


def test_the_next_run_removes_what_a_kill_at_any_step_left(repo):
    run = repo.commit().run("-c", DIES_AT_EVERY_STEP)
    assert run.code == 0, run.stderr


def test_a_live_run_and_a_strangers_folder_are_left_alone(tmp_path):
    (tmp_path / "tmp/arbor-12345678").mkdir()
    with scratch_space() as live:
        with scratch_space():
            pass
        assert live.folder.exists()
    assert [path.name for path in (tmp_path / "tmp").glob("arbor-*")] == ["arbor-12345678"]


def test_a_folder_that_could_not_be_removed_is_tried_again(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("shutil.rmtree", lambda *_, **__: None)
        with scratch_space() as stubborn:
            pass
    assert stubborn.folder.exists()
    with scratch_space():
        assert not stubborn.folder.exists()
