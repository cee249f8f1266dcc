import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_arbor.errors import UsageError
from pytest_arbor.workspace.patches import DoesNotApply, apply_patch, make_patch
from pytest_arbor.workspace.project import Project
from pytest_arbor.workspace.versions import Entry, store_blob, version_of, with_entries

LINES = "".join(f"line {number}\n" for number in range(20))
SAVED = {
    "as it is": lambda patch: patch,
    "CRLF": lambda patch: patch.replace(b"\n", b"\r\n"),
    "CRLF with a BOM and no last newline": lambda patch: b"\xef\xbb\xbf" + patch.replace(b"\n", b"\r\n").rstrip(),
    "no last newline": lambda patch: patch.rstrip(b"\n"),
    "blank lines at the end": lambda patch: patch + b"\n\n",
    "spaces trimmed": lambda patch: re.sub(rb" +\n", b"\n", patch),
    "in a mail": lambda patch: b"From: A <a@example.com>\nSubject: [PATCH] x\n\n---\n" + patch + b"-- \n2.40.0\n",
}


def head(repo):
    return repo.git("rev-parse", "HEAD^{tree}").strip()


def changed(repo):
    """Two commits, which differ in every way that a patch can say."""
    repo.commit({"old name.txt": LINES, "café.py": "a\n\nb\n", "run.sh": "true\n", "gone": "x\n", "z.bin": b"\0\1"})
    base = head(repo)
    (repo.path / "run.sh").chmod(0o755)
    repo.commit({"old name.txt": None, "new name.txt": LINES, "café.py": "a\n\nc", "gone": None, "z.bin": b"\0\2"})
    return base


def diff(repo, *options):
    repo.git(*options, "diff", "--binary", "HEAD^", "HEAD", f"--output={repo.path.parent / 'saved'}")
    return (repo.path.parent / "saved").read_bytes()


@pytest.mark.parametrize("how", SAVED)
def test_a_patch_means_the_same_however_it_was_saved(repo, how):
    base = changed(repo)
    assert apply_patch(Project.find(repo.path), base, SAVED[how](diff(repo)), "it") == head(repo)


@pytest.mark.parametrize(
    "setting", ["diff.noprefix=true", "diff.mnemonicPrefix=true", "color.ui=always", "core.autocrlf=true"]
)
def test_git_settings_change_neither_reading_nor_writing(repo, setting):
    base = changed(repo)
    project, usual = Project.find(repo.path), make_patch(repo.path, base, head(repo))
    repo.git("config", *setting.split("="))
    assert make_patch(repo.path, base, head(repo)) == usual
    patch = diff(repo)
    assert apply_patch(project, base, patch, "it") == head(repo)


@pytest.mark.parametrize("setting", ["diff.noprefix=true", "color.diff=always"])
def test_a_lone_rename_follows_those_settings_too(repo, setting):
    base = head(repo.commit({"a/one.txt": LINES}))
    repo.commit({"a/one.txt": None, "a/two.txt": LINES.replace("line 3", "three")})
    assert apply_patch(Project.find(repo.path), base, diff(repo, "-c", setting), "it") == head(repo)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_files_with_crlf_keep_it(repo, ending):
    base = head(repo.commit({"a.txt": b"a\r\nb\r\n"}))
    repo.commit({"a.txt": b"a\r\nc\r\n"})
    for patch in (diff(repo), re.sub(rb"\r?\n", ending, diff(repo))):
        assert apply_patch(Project.find(repo.path), base, patch, "it") == head(repo)


def test_a_series_of_mails_applies_in_order(repo):
    base = head(repo.commit({"a.txt": "1\n"}))
    repo.commit({"a.txt": "2\n"}).commit({"a.txt": "3\n"})
    mails = repo.git("format-patch", "--stdout", "HEAD~2").encode()
    assert apply_patch(Project.find(repo.path), base, mails, "it") == head(repo)


def adding(path):
    return (
        f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n".encode()
    )


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (adding("../outside"), "points outside the repository"),
        (adding(".git/hooks/pre-commit"), "points outside the repository"),
        (b"--- /dev/null\n+++ ../outside\n@@ -0,0 +1 @@\n+x\n", "points outside the repository"),
        (b"--- /dev/null\n+++ /elsewhere/outside\n@@ -0,0 +1 @@\n+x\n", "points outside the repository"),
        (adding("new").replace(b"+1 @@", b"+1,5 @@"), "damaged or truncated"),
        (b"Make it faster, please.\n", "holds no diff"),
        (adding("new").decode().encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_patches_are_bad_input_and_no_verdict(repo, patch, cause):
    base = head(repo.commit({"a.txt": "a\n"}))
    with pytest.raises(UsageError, match=cause) as caught:
        apply_patch(Project.find(repo.path), base, patch, "it")
    assert not isinstance(caught.value, DoesNotApply)


def test_a_patch_cut_off_in_a_binary_file_is_not_applied_in_part(repo):
    base = changed(repo)
    patch = diff(repo)
    with pytest.raises(UsageError, match="damaged or truncated"):
        apply_patch(Project.find(repo.path), base, patch[: patch.index(b"literal") + 14], "it")


def test_a_patch_for_other_code_does_not_apply(repo):
    changed(repo)
    with pytest.raises(DoesNotApply, match=r"café\.py"):
        apply_patch(Project.find(repo.path), head(repo), diff(repo), "it")


PIECES = [b"a", b" ", b"\n", b"\r\n", b"\r", b"--- ", b"-- ", b"++ ", b"diff --git x x", b"\0", b"\xe9", b"\x1b[1m"]
FILES = st.dictionaries(
    st.sampled_from(["a", "b c", "é/ü.py", 'q"uote', "a.b/b"]),
    st.lists(st.sampled_from(PIECES)).map(b"".join),
    max_size=3,
)


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(old=FILES, new=FILES)
def test_a_patch_that_we_wrote_gives_back_its_version(repo, old, new):
    empty = version_of(repo.commit().path, "HEAD")
    before, after = (
        with_entries(
            repo.path, empty, {path: Entry("100644", store_blob(repo.path, text)) for path, text in files.items()}
        )
        for files in (old, new)
    )
    assert apply_patch(Project.find(repo.path), before, make_patch(repo.path, before, after), "it") == after
