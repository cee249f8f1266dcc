"""A result as JUnit XML, which holds a failure or an error exactly when the exit code is not 0."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..result import Result
from .text import excerpt, one_line, printable
from .view import Row, View, gate_lines, view_of

SUITE = "pytest-arbor"


def render_junit(result: Result) -> bytes:
    view = view_of(result)
    root = Element("testsuites", name=SUITE)
    suite = SubElement(root, "testsuite", name=SUITE)
    _add_verdict(suite, result, view)
    for gate in gate_lines(result.gates.unit, result.gates.holdout):
        case = _case(suite, "gates", gate.name)
        if gate.state == "failed" and result.exit_code:
            _mark(case, "failure", f"{gate.name} failed", result.reason)
        elif gate.state != "passed":
            _mark(case, "skipped", gate.state)
    _add_benchmarks(suite, result, view)
    totals = {"tests": str(len(suite)), "time": f"{result.seconds:.3f}"}
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        totals[total] = str(len(suite.findall(f"testcase/{tag}")))
    suite.attrib.update(totals)
    indent(root)
    content: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return content + b"\n"


def _add_verdict(suite: Element, result: Result, view: View) -> None:
    case = _case(suite, "verdict", "verdict")
    case.set("time", f"{result.seconds:.3f}")
    summary = f"{result.verdict}: {result.reason}"
    if result.exit_code:
        tag = "failure" if result.exit_code == 1 else "error"
        _mark(case, tag, summary, excerpt(result.details, lines=300, width=1000) or result.reason)
    lines = [summary, *(f"{row.name}: {row.sentence}" for row in view.combined), view.slowdown, *result.notes]
    _say(case, [*lines, result.next_command and f"Next: {result.next_command}"])


def _add_benchmarks(suite: Element, result: Result, view: View) -> None:
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in view.rows:
        rows[row.name].append(row)
    reasons: dict[str, list[str]] = defaultdict(list)
    for one in result.not_compared:
        reasons[one.benchmark].append(f"not compared: {one.reason}")
    for name in result.not_reached:
        reasons[name].append("not measured: it runs none of the changed code")
    lost = {one.benchmark for one in result.failing_omissions}
    for name in {**rows, **reasons}:
        case = _case(suite, "benchmarks", name)
        # A node may pass with a row that is worse: the guards allow a small loss on the primary metric.
        worse = [row.sentence for row in rows[name] if row.outcome == "worse" and row.source.fails]
        worse += reasons[name] if name in lost else []
        if worse and result.exit_code:
            _mark(case, "failure", "; ".join(worse), "\n".join(worse))
        elif not rows[name]:
            _mark(case, "skipped", "; ".join(reasons[name]))
        _say(case, [row.sentence for row in rows[name]] + reasons[name])


def _case(suite: Element, group: str, name: str) -> Element:
    return SubElement(suite, "testcase", classname=f"{SUITE}.{group}", name=printable(name), time="0")


def _mark(case: Element, tag: str, message: str, text: str = "") -> None:
    SubElement(case, tag, message=one_line(message)).text = printable(text)


def _say(case: Element, lines: list[str]) -> None:
    SubElement(case, "system-out").text = printable("\n".join(filter(None, lines)))
