"""A scripted executor for the demo project. What it tries depends on the code that it is given.

Its argument is a folder in which it counts its attempts on each parent.
"""

import json
import os
import sys
from importlib.resources import files
from pathlib import Path

READER = Path("jsonlog/reader.py")
NODES = files("pytest_arbor.cli") / "demo_project" / "nodes"
SLOW_TOTALS = """\
        totals = summary.setdefault(record["path"], [0, 0, 0])
        totals[0] += 1
        totals[1] += record["status"] >= 500
"""
FAST_TOTALS = """\
        try:
            totals = summary[record["path"]]
        except KeyError:
            totals = summary[record["path"]] = [0, 0, 0]
        totals[0] += 1
        if record["status"] >= 500:
            totals[1] += 1
"""


def ideas(source):
    """The hypotheses worth trying on this code, each with the code that it leads to."""
    if "yield" not in source:
        yield "Read one line at a time.", (NODES / "one_line_at_a_time.py").read_text()
    elif "BLOCK" not in source:
        yield (
            "Decode in blocks, to win the speed back.",
            (NODES / "blocks.py").read_text().replace("8192", "32768"),
        )
    elif "32768" in source:
        yield "Pick fields with a regular expression.", (NODES / "regular_expression.py").read_text()
        yield "Do nothing after all.", source
        yield "Use smaller blocks.", source.replace("32768", "8192")
    elif SLOW_TOTALS in source:
        yield "Build each list of totals once.", source.replace(SLOW_TOTALS, FAST_TOTALS)
    else:
        yield "Name the block size better.", source.replace("BLOCK", "CHUNK")


def main():
    counter = Path(sys.argv[1], os.environ["ARBOR_PARENT"])
    with counter.open("a") as marks:
        marks.write(".")
    attempt, source = counter.stat().st_size - 1, READER.read_text()
    wrong = (
        f"Count only statuses from {600 + attempt} as errors.",
        source.replace(">= 500", f">= {600 + attempt}"),
    )
    hypothesis, code = dict(enumerate(ideas(source))).get(attempt, wrong)
    READER.write_text(code)
    Path(os.environ["ARBOR_REPLY"]).write_text(json.dumps({"hypothesis": hypothesis}))


main()
