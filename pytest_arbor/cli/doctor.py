"""`pytest-arbor doctor`."""

import json
import sys
from dataclasses import asdict

from rich.table import Table
from rich.text import Text

from ..errors import NothingMeasured
from ..judge.checkup import check_up
from ..judge.request import Options
from ..report.progress import progress_display
from ..report.terminal import make_console
from ..report.text import printable
from ..workspace.project import Project

_STYLES = {"ok": "green", "warning": "yellow", "problem": "bold red"}


def run_doctor(project: Project, as_json: bool) -> int:
    console = make_console(sys.stderr if as_json else None)
    with progress_display(console) as on_progress:
        checks = check_up(project, Options(on_progress=on_progress))
    if as_json:
        print(json.dumps({"checks": [asdict(check) for check in checks]}))
    else:
        table = Table.grid(padding=(0, 2))
        for check in checks:
            table.add_row(Text(check.status, _STYLES[check.status]), check.name, Text(printable(check.detail)))
        console.print(table)
    return NothingMeasured.exit_code if any(check.status == "problem" for check in checks) else 0
