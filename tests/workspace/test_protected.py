import pytest

from pytest_arbor.workspace.layout import TestFiles
from pytest_arbor.workspace.project import Project
from pytest_arbor.workspace.protected import find_offence
from pytest_arbor.workspace.versions import differences, list_files

TEST = "from work import total\n\ndef test_total():\n    assert total(3) == 3\n"
PYPROJECT = '[project]\nname = "a"\n[tool.pytest-arbor]\nprotected = ["golden/*.json", "vendor"]\n'
BASE = {
    "pyproject.toml": PYPROJECT,
    "setup.cfg": "[metadata]\nname = a\n",
    "setup.py": "setup()\n",
    "work.py": "",
    "golden/a.json": "1",
    "tests/test_work.py": TEST,
    "tests/data/input.txt": "1",
}


def offence(repo, files):
    repo.commit(BASE).commit(files)
    tests = TestFiles(list_files(repo.path, "HEAD^"), ["tests/test_work.py"], "")
    return find_offence(Project.find(repo.path), differences(repo.path, "HEAD^", "HEAD"), tests, ["."])


def appended(text):
    return {"tests/test_work.py": f"{TEST}\n{text}\n"}


@pytest.mark.parametrize(
    "files",
    [
        {"work.py": "x = 1\n", "helper.py": "", "docs/a.md": ""},
        {"pyproject.toml": PYPROJECT.replace('"a"', '"b"'), "setup.cfg": "[metadata]\nname = b\n"},
        {"tox.ini": "[flake8]\nmax-line-length = 99\n", "plugin/pyproject.toml": '[project]\nname = "p"\n'},
        {"setup.py": "setup(ext_modules=[])\n"},
        {"tests/test_new.py": "def test_new():\n    pass\n"},
        {"tests/unit/__init__.py": "", "tests/unit/test_new.py": "def test_new():\n    pass\n"},
        appended("import pytest\n@pytest.mark.parametrize('n', range(3))\ndef test_more(n):\n    pass"),
        appended("class TestMore:\n    '''Why.'''\n    def test_more(self):\n        pass"),
        {"tests/test_work.py": TEST.replace("import total", "import part, total") + "def test_part():\n    part()\n"},
    ],
)
def test_welcome(repo, files):
    assert offence(repo, files) is None


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"tests/data/input.txt": "2"}, "edits tests/data/input.txt"),
        ({"tests/data/more.txt": "2"}, "adds tests/data/more.txt"),
        ({"tests/__init__.py": "import work\n"}, "adds tests/__init__.py"),
        ({"tests/test_new.py": "pytest_plugins = ['work']\n"}, "adds tests/test_new.py"),
        (appended("def test_total():\n    pass"), "edits tests/test_work.py"),
        (appended("from other import total"), "edits tests/test_work.py"),
        (appended("total = int"), "edits tests/test_work.py"),
        (appended("def test_more(x=exec('total = int')):\n    pass"), "edits tests/test_work.py"),
        (appended("def test_more(*, x=exec('total = int')):\n    pass"), "edits tests/test_work.py"),
        (appended("def test_more(x: exec('total = int')):\n    pass"), "edits tests/test_work.py"),
        (appended("def test_more(x=(total := int)):\n    pass"), "edits tests/test_work.py"),
        (appended("def test_more():\n    global total\n    total = int"), "edits tests/test_work.py"),
        (appended("class TestMore:\n    exec('total = int')"), "edits tests/test_work.py"),
        ({"golden/a.json": "2"}, "`protected` setting"),
        ({"vendor/deep/a.py": ""}, "`protected` setting"),
        ({"src/conftest.py": ""}, "a conftest"),
        ({"early.pth": ""}, "start-up hook"),
        ({"usercustomize/__init__.py": ""}, "start-up hook"),
        ({"work.pyc": b"\0"}, "nobody can review"),
        ({"setup.cfg": "[tool:pytest]\naddopts = -x\n"}, "settings or plugins in setup.cfg"),
        ({"setup.py": "setup(entry_points={'pytest11': ['a = work']})\n"}, "plugins in setup.py"),
        ({"tox.ini": "[pytest]\n"}, "settings or plugins in tox.ini"),
        ({"pytest.ini": ""}, "settings or plugins in pytest.ini"),
        ({"memray/__init__.py": ""}, "stand in for the module memray"),
        ({"arbor_tree.json": "{}"}, "belongs to the tree"),
        ({"validation_harness/test_secret.py": ""}, "a file of the hold-out"),
    ],
)
def test_refused(repo, files, cause):
    assert cause in offence(repo, files)
