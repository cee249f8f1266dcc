"""The baseline that `run` and `record` cannot do without."""

from ..errors import MachineFault, NothingMeasured
from ..judge.node import take_baseline
from ..judge.request import Options
from ..result import Result
from ..workspace.project import Project


def require_baseline(project: Project, options: Options) -> Result:
    result = take_baseline(project, options)
    if result.exit_code:
        error = MachineFault if result.verdict == "inconclusive" else NothingMeasured
        raise error(f"There is no baseline to search from. {result.reason}")
    return result
