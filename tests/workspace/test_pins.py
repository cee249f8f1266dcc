"""Which edits of a project's files change what it asks of its dependencies."""

import pytest

from pytest_arbor.workspace.pins import differing_pins

LOCKED = '[[package]]\nname = "Some_Lib"\nversion = "@"\n'
# In each text, `@` stands for a version of some-lib.
PINNING = [
    ("requirements.txt", "other==1\nSome_Lib==@  # why\n"),
    ("requirements.txt", "some-lib==@ \\\r\n    --hash=sha256:00 \\\r\n    --hash=sha256:11\r\n"),
    ("requirements.txt", "-e git+https://example.invalid/@#egg=some_lib\n"),
    ("requirements.txt", "./wheels/some_lib-@-py3-none-any.whl\n"),
    ("requirements/base.in", "some.lib[fast]<@; python_version > '3'\n"),
    ("ci/constraints-py3.txt", "some-lib~=@\n"),
    ("pyproject.toml", '[project]\ndependencies = ["some-lib==@"]\n'),
    ("pyproject.toml", '[project.optional-dependencies]\nfast = ["some-lib==@"]\n'),
    ("pyproject.toml", '[dependency-groups]\ndev = [{include-group = "a"}, "some-lib==@"]\n'),
    ("pyproject.toml", '[tool.uv]\nconstraint-dependencies = ["some-lib==@"]\n'),
    ("pyproject.toml", '[tool.uv.sources]\nsome-lib = {git = "https://example.invalid/a", tag = "@"}\n'),
    ("pyproject.toml", '[tool.poetry.dependencies]\nsome-lib = "^@"\n'),
    ("pyproject.toml", '[tool.poetry.group.a.dependencies]\nsome-lib = {version = "@", extras = ["b"]}\n'),
    ("uv.lock", LOCKED + 'source = {registry = "https://example.invalid"}\n'),
    ("uv.lock", LOCKED.replace("@", "1") + 'source = {git = "https://example.invalid/a#@"}\n'),
    ("poetry.lock", LOCKED + "markers = {main = \"os_name == 'none'\"}\n"),
    ("poetry.lock", LOCKED + 'markers = "unheard_of == 1"\n'),
    ("examples/ours/pdm.lock", LOCKED),
    ("pylock.toml", LOCKED.replace("package", "packages")),
    ("Pipfile", '[packages]\nsome-lib = "==@"\n'),
    ("Pipfile.lock", '{"_meta": {"hash": "@"}, "default": {"some-lib": {"version": "==@", "hashes": []}}}'),
    ("setup.py", 'setup(install_requires=["some-lib[extra@]"])'),
    ("setup.cfg", "[options]\ninstall_requires =\n    some-lib==@\n"),
    ("setup.py", 'NEEDS = ["some-lib==@"]\nsetup(version="@", install_requires=NEEDS)\n'),
    ("environment.yml", "dependencies:\n  - conda-forge::some-lib=@=build_0\n"),
    ("environment.yml", "dependencies:\n  - pip:\n    - some-lib==@\n"),
]
NOT_PINNING = [
    ("setup.py", 'setup(ext_modules=[Extension("fast@", ["fast.c"])])'),
    ("requirements.txt", "some-lib==1  # since @\n"),
    ("requirements.txt", "some-lib==@; os_name == 'none'\n"),
    ("docs/requirements.txt", "some-lib==@\n"),
    ("pyproject.toml", '[project]\nname = "some-lib"\nversion = "@"\n'),
    ("uv.lock", LOCKED + 'source = {editable = "."}\n'),
    ("uv.lock", LOCKED + "resolution-markers = [\"python_full_version < '3'\"]\n"),
    ("uv.lock", "package = @"),
]


def changed(tmp_path, old, new):
    for name, files in (("old", old), ("new", new)):
        for path, content in files.items():
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    before, after = differing_pins(tmp_path / "old", tmp_path / "new", {*old, *new}, "examples/ours/")
    return {pin.name for pin in before | after}


@pytest.mark.parametrize(("path", "text"), PINNING + NOT_PINNING)
def test_a_new_version_number(tmp_path, path, text):
    found = changed(tmp_path, {path: text.replace("@", "1.5")}, {path: text.replace("@", "2.5")})
    assert found == ({"some-lib"} if (path, text) in PINNING else set())


def test_pins_that_are_respelt_or_moved_are_the_same(tmp_path):
    old = {"requirements.txt": "Some_Lib>=1,<2\nother==1.0\n".encode("utf-16")}
    new = {
        "requirements.txt": "# Ours\nother == 1.0.0\n",
        "pyproject.toml": "project.dependencies = ['some-lib <2, >=1']",
    }
    assert changed(tmp_path, old, new) == set()


def test_an_included_file_counts_whatever_its_name(tmp_path):
    old = {"requirements.txt": "-r ci/pins\n", "ci/pins": "-c ../requirements.txt\nsome-lib==1\n"}
    assert changed(tmp_path, old, {**old, "ci/pins": "some-lib==2\n"}) == {"some-lib"}


def test_every_pin_of_a_file_that_becomes_unreadable_has_changed(tmp_path):
    assert changed(tmp_path, {"uv.lock": LOCKED.replace("@", "1")}, {"uv.lock": "<<<<<<< HEAD"}) == {"some-lib"}
