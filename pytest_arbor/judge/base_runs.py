"""The base commit's tests, which every node of a search is held against, and so are run once and kept."""

import hashlib
import os
import sys
import sysconfig

import msgspec

from ..files import write_atomically
from ..measure.harness import Harness, Scope
from ..measure.suite import SuiteRun, run_suite
from ..result import SCHEMA_VERSION
from ..worker.messages import Audit
from ..workspace.sides import Side
from .discovery import Discovery
from .retries import RETRIES, Retries

MAX_STORED_RUNS = 8


def base_run(harness: Harness, side: Side, scope: Scope, stage: str, *, reuse: bool) -> SuiteRun:
    """From an earlier run if nothing has changed since. Its `seconds` are then 0."""
    folder = harness.project.state_dir / "base-tests"
    path = folder / f"{_fingerprint(harness, side, scope)}.json"
    if reuse and path.exists():
        try:
            run = msgspec.json.decode(path.read_bytes(), type=SuiteRun)
            run.seconds = 0.0
            return run
        except msgspec.DecodeError:
            path.unlink()
    is_whole_suite = not (scope.holdout or harness.selection.paths)
    run = Discovery(harness, side).run_suite(stage) if is_whole_suite else run_suite(harness, side, scope, stage)
    for _ in range(RETRIES):
        if not run.failed or run.stopped:
            break
        # A test that passes on a second try is flaky, and is then asked of no candidate.
        for name in Retries(harness, (side, side), scope, run, stage).again(side, run.failed).passed:
            run.flaky.append(name)
            run.ended.pop(name, None)
    run.audits = [Audit(tampered=sorted({name for audit in run.audits for name in audit.tampered}))]
    if not (run.failed or run.errors or run.stopped):
        write_atomically(path, msgspec.json.encode(run))
        for old in sorted(folder.glob("*.json"), key=os.path.getmtime)[:-MAX_STORED_RUNS]:
            old.unlink(missing_ok=True)
    return run


def _fingerprint(harness: Harness, side: Side, scope: Scope) -> str:
    packages = sysconfig.get_path("purelib")
    installed = sorted(os.listdir(packages)) if os.path.isdir(packages) else []
    variables = sorted((name, value) for name, value in os.environ.items() if name in ("PYTEST_ADDOPTS", "PYTHONPATH"))
    originals = (harness.project.top / path for path in side.carried)
    carried = [(file, file.lstat().st_size, file.lstat().st_mtime_ns) for file in originals if os.path.lexists(file)]
    facts = (side.version, carried, harness.settings, scope, sys.executable, sys.version, installed, variables)
    return hashlib.sha256(ascii((SCHEMA_VERSION, facts)).encode()).hexdigest()[:24]
