import pytest

from pytest_arbor.workspace.three_way import merge_versions
from pytest_arbor.workspace.versions import Entry, list_files, read_entry, store_blob, version_of, with_entries

TEXT = b"one\r\n2\r\n3\r\n4\r\nfive\r\n"
FIRST, LAST = TEXT.replace(b"one", b"1"), TEXT.replace(b"five", b"5")


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ({"a": FIRST}, {"a": LAST, "b": b"new"}, {"a": FIRST.replace(b"five", b"5"), "b": b"new"}),
        ({"a": None, "b": b"same"}, {"a": None, "b": b"same"}, {"b": b"same"}),
        ({"b": b"new"}, {"a": None, "a/b": b"moved"}, {"b": b"new", "a/b": b"moved"}),
        ({"a": FIRST}, {"a": TEXT.replace(b"one", b"I")}, ["a"]),
        ({"a": FIRST}, {"a": None}, ["a"]),
        ({"a": None}, {"a": LAST}, ["a"]),
        ({"a": FIRST + b"\0"}, {"a": LAST}, ["a"]),
        ({"b": b"file"}, {"b/c": b"in a folder"}, ["b/c"]),
        ({"b/c": b"in a folder"}, {"b": b"file"}, ["b"]),
    ],
)
def test_a_merge_holds_both_sides_or_names_the_conflict(repo, ours, theirs, expected):
    top = repo.commit({"a": TEXT}).path
    base = version_of(top, "HEAD")
    sides = (
        with_entries(top, base, {path: text and Entry("100644", store_blob(top, text)) for path, text in files.items()})
        for files in (ours, theirs)
    )
    version, conflicts = merge_versions(top, base, *sides)
    assert (conflicts or {path: read_entry(top, each) for path, each in list_files(top, version).items()}) == expected
