"""The baseline that `run`, `record`, `sweep` and `recheck` cannot do without."""

from ..errors import MachineFault, NothingMeasured
from ..judge.node import take_baseline
from ..judge.request import Options
from ..result import Result
from ..workspace.project import Project


def require_baseline(project: Project, options: Options) -> Result:
    return require_passed(take_baseline(project, options))


def require_passed(result: Result) -> Result:
    if result.exit_code:
        error = MachineFault if result.verdict == "inconclusive" else NothingMeasured
        raise error(f"There is no baseline to search from. {result.reason}")
    return result
