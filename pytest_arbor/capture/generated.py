"""Writes the recordings and the tests that use them. A file that someone has edited is left as it is."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

import jinja2
import msgspec

from ..errors import UsageError
from ..files import read_limited, write_atomically
from ..worker.kinds import HOLDOUT_FOLDERS
from .recording import FORMAT, MAX_FILE_MIB, Case, Header, Recording
from .source import is_name
from .study import Study
from .watching import Code

FOLDER, SUFFIX = "captured", ".jsonl"
ROUNDS = 10
_TEST_FOLDERS = ("tests", "test", "testing")
_BLANK = "0" * 16
_CHECKSUM = re.compile(rb'(?<=checksum)(?:":"| )([0-9a-f]{16})')
# Only checked names go into it. Recorded text stays in the data files.
_MODULE = jinja2.Template(
    '''\
# Written by `pytest-arbor capture`, which leaves it alone once it is edited (checksum {{ blank }}).
{% if is_holdout %}
"""The hold-out: recorded calls and near variants of them still do what they did, and are as fast.

After a deliberate change of behaviour, run `pytest-arbor capture --accept`.
"""
{% else %}
"""Benchmarks of recorded calls. Each round makes all calls of a file, with new arguments."""
{% endif %}

from pathlib import Path

import pytest
from pytest_arbor.capture.recording import Recording

{% if is_holdout %}
pytestmark = [pytest.mark.arbor_holdout, pytest.mark.filterwarnings("ignore")]
{% else %}
pytestmark = pytest.mark.filterwarnings("ignore")
{% endif %}

HERE = Path(__file__).parent
{% for name, recording in recordings %}
{{ name | upper }} = Recording(HERE / "{{ recording.path.name }}")
{% endfor %}
{% for name, recording in recordings %}
{% if is_holdout %}


def test_{{ name }}_is_unchanged():
    {{ name | upper }}.assert_unchanged()
{% endif %}
{% if recording.cases | selectattr("timed") | list %}


def test_{{ name }}{{ "_on_other_inputs" if is_holdout else "" }}(benchmark):
    calls = {{ name | upper }}
    benchmark.pedantic(calls.run, setup=calls.prepare, rounds={{ rounds }})
{% endif %}
{% endfor %}
''',
    trim_blocks=True,
    keep_trailing_newline=True,
)


class Generated:
    def __init__(self, code: Code) -> None:
        self._code = code
        tests = [code.root / name for name in _TEST_FOLDERS]
        earlier = [folder for folder in tests if (folder / FOLDER).is_dir()]
        self.benchmarks = next(filter(Path.is_dir, earlier + tests), tests[0]) / FOLDER
        self.holdout = code.root / HOLDOUT_FOLDERS[0] / FOLDER
        self.written: list[Path] = []
        self.edited: list[Path] = []

    def recordings(self, folder: Path) -> list[Recording]:
        return [Recording(path) for path in sorted(folder.glob(f"*{SUFFIX}")) if is_name(path.stem)]

    def add(self, study: Study) -> None:
        code, name = self._code, f"{study.target}{SUFFIX}"
        for folder, cases in ((self.benchmarks, study.benchmark), (self.holdout, study.holdout)):
            project = Path(os.path.relpath(code.root, folder)).as_posix()
            header = Header(FORMAT, _BLANK, study.target, project, code.import_roots, code.packages, study.is_cached)
            if folder is self.holdout:
                header.timeout, header.attributes = study.timeout, study.attributes
            if cases:
                self._write(folder / name, _lines(header, cases))

    def revise(self, recording: Recording, header: Header, cases: list[Case]) -> None:
        """The cases come from the file, so edits to it are kept. It then still counts as edited."""
        blank = msgspec.structs.replace(header, checksum=_BLANK)
        content = _lines(header, cases) if _is_edited(recording.path) else _sealed(_lines(blank, cases))
        write_atomically(recording.path, content)
        self.written.append(recording.path)

    def write_tests(self) -> None:
        for folder, name in ((self.benchmarks, "benchmarks"), (self.holdout, "holdout")):
            if recordings := self.recordings(folder):
                named = list(zip(_test_names(each.path.stem for each in recordings), recordings, strict=True))
                text = _MODULE.render(recordings=named, is_holdout=folder is self.holdout, blank=_BLANK, rounds=ROUNDS)
                self._write(folder / f"test_captured_{name}.py", text.encode())

    def _write(self, path: Path, content: bytes) -> None:
        if not path.resolve().is_relative_to(self._code.root):
            raise UsageError(f"{path} leads out of the project, so it was not written.")
        if path.exists() and _is_edited(path):
            self.edited.append(path)
        else:
            write_atomically(path, _sealed(content))
            self.written.append(path)


def _lines(header: Header, cases: list[Case]) -> bytes:
    return msgspec.json.Encoder().encode_lines([header, *cases])


def _test_names(targets: Iterable[str]) -> list[str]:
    names: list[str] = []
    for target in targets:
        name = re.sub(r"[._]+", "_", target.lower()).strip("_")
        names.append(f"{name}_{len(names)}" if name in names else name)
    return names


def _sealed(content: bytes) -> bytes:
    return content.replace(_BLANK.encode(), hashlib.sha256(content).hexdigest()[: len(_BLANK)].encode(), 1)


def _is_edited(path: Path) -> bool:
    content = read_limited(path, MAX_FILE_MIB).replace(b"\r\n", b"\n")  # Git may have changed its line ends.
    found = _CHECKSUM.search(content)
    return not found or _sealed(content.replace(found[1], _BLANK.encode(), 1)) != content
