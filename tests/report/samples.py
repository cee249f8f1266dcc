"""Results and trees for the renderers' tests."""

import io
import random
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st

from pytest_arbor.report.terminal import make_console
from pytest_arbor.result import (
    MEMORY,
    OVERALL,
    THROUGHPUT,
    Comparison,
    Frame,
    Gates,
    LongRunSummary,
    NotCompared,
    Profile,
    Result,
    Shift,
)
from pytest_arbor.tree import codec
from pytest_arbor.tree.model import MetricsDefinition, Node, Tree
from pytest_arbor.tree.store import TreeStore

QUICK = settings(derandomize=True, deadline=None, max_examples=60, database=None)

ODD_PIECES = [
    *(
        "[bold red]",
        "[/]",
        ":smile:",
        "\x1b[2J",
        "\x9b31m",
        "\x00",
        "\r",
        "\n",
        "\t",
        " ",
        "\ud800",
        "\uffff",
    ),
    *("\n::error::x", "::", "##[error]", "</script>", "<!--", "<img src=x onerror=alert(1)>", "]]>", "&amp;"),
    *(
        "@octocat",
        "#12",
        "`",
        "```",
        "|",
        "\\",
        "**",
        "[a](b)",
        "www.example.com",
        "$x$",
        "1. ",
        "# ",
        "\u202e",
    ),
    *('"', "-->", "%%{init:{}}%%", "end", "{{ 7*7 }}", "é", "日本語", "\u2028", "\x85", "word"),
]
ODD = "".join(ODD_PIECES)
odd_text = st.lists(st.sampled_from(ODD_PIECES), min_size=1, max_size=12).map("".join)

PATCH = b"""diff --git a/reader.py b/reader.py
--- a/reader.py
+++ b/reader.py
@@ -10,4 +10,5 @@ import json
 def read(path, limit=500):
     \"\"\"The records of a log.\"\"\"
     with open(path) as file:
-        return [json.loads(line) for line in file.readlines()]
+        for line in file:  # one record at a time
+            yield json.loads(line, parse_constant="nan")
"""

STACKS = [
    Frame("", 1.0, 1.1, 0),
    Frame("summarize (reader.py)", 1.0, 1.1, 1),
    Frame("read (reader.py)", 0.3, 0.9, 2),
    Frame("decode (json.py)", 0.0, 0.5, 3),
    Frame("sort (reader.py)", 0.4, 0.0, 2),
]


def row(name="tests/test_a.py::test_a", ratio=1.0, change="same", metric=THROUGHPUT, **more):
    base = more.pop("base", 1000.0 if metric == THROUGHPUT else 12.0)
    fields = {"suite": "dev", "low": ratio * 0.99, "high": ratio * 1.01, "pairs": 12, **more}
    return Comparison(
        benchmark=name,
        metric=metric,
        base=base,
        candidate=base * ratio,
        ratio=ratio,
        change=change,
        higher_is_better=metric == THROUGHPUT,
        **fields,
    )


def result(**fields):
    overall = [row(OVERALL, 0.95, "worse"), row(OVERALL, 0.7, "better", MEMORY)]
    usual = {
        "node": "node_03",
        "verdict": "tradeoff",
        "exit_code": 1,
        "reason": "Peak memory fell by 30%, but tests/test_read.py::test_large lost 10% of its throughput.",
        "gates": Gates("passed", "absent"),
        "comparisons": [
            row("tests/test_read.py::test_small", 1.001),
            row("tests/test_read.py::test_small", 0.98, "unresolved", MEMORY, low=0.93, high=1.03),
            row("tests/test_read.py::test_large", 0.5, "better", MEMORY),
            row("tests/test_read.py::test_large", 0.9, "worse"),
        ],
        "overall": overall,
        "head_to_head": {"node_01": overall[1:]},
        "largest_possible_slowdown": 0.122,
        "profiles": [
            Profile(
                benchmark="tests/test_read.py::test_large",
                functions=[Shift("reader.py:10 read", 0.2, 0.31)],
                lines=[Shift("reader.py:13", 6.5, 0.5)],
                captures={"candidate": "captures/large one.bin"},
                versions=("node_01", "node_03"),
                time_stacks=STACKS,
            )
        ],
        "next_command": "pytest-arbor next",
        "seconds": 6.2,
        "test_seconds": 0.8,
    }
    return Result(**{**usual, **fields})


def result_saying(text):
    """A result with this text in every field that can hold any."""
    return result(
        node=text,
        reason=text,
        comparisons=[row(text, 0.5, "worse"), row("test_b", 2, "worse", metric=text)],
        head_to_head={text: [row(OVERALL)]},
        not_compared=[NotCompared(text + "2", text)],
        long_runs=[LongRunSummary(text, (9, 9), (50.0, 90.0))],
        notes=[text],
        details=text,
        profiles=[
            Profile(
                benchmark=text,
                functions=[Shift(text, 1, 2)],
                captures={"candidate": text},
                versions=(text, text),
                time_stacks=[Frame("", 1, 2, 0), Frame(text, 1, 2, 1)],
            )
        ],
        next_command=text,
    )


def many_benchmarks(count=500, name="tests/test_many.py::test_case[{}]"):
    rows = [row(name.format(n), metric=metric) for n in range(count) for metric in (THROUGHPUT, MEMORY)]
    rows[-2] = row(name.format(count - 1), 0.8, "worse")
    return result(node=None, verdict="regressed", reason="One is slower.", comparisons=rows)


def printed(show, *args, width=80, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding, newline="")
    console = make_console(stream)
    console.width = width
    show(console, *args)
    stream.flush()
    return stream.buffer.getvalue().decode(encoding)


def store_in(folder):
    return TreeStore(folder / "arbor_tree.json", folder / "state")


IDEAS = [
    "Read one record at a time instead of holding the whole file.",
    "Give records __slots__.",
    "Intern the keys that every record repeats.",
    "Decode in blocks of 500 lines to win the throughput back.",
    "Keep timestamps as integers until they are printed.",
    "Reuse one decoder for all lines.",
]


def grown_tree(size, chain=0, seed=1):
    """A made-up search of `size` nodes, the first `chain` of them in one line below the root."""
    rng = random.Random(seed)
    baseline = {MEMORY: 256.0, THROUGHPUT: 12000.0}
    root = Node(id="root", hypothesis="The code as it stands.", parent=None, status="evaluated", metrics=baseline)
    tree = Tree(
        objective="Use less memory in the log reader, at equal throughput.",
        metrics_definition=MetricsDefinition(primary=MEMORY, secondary=THROUGHPUT),
        baseline=baseline,
        best_candidate="root",
        nodes={"root": root},
    )
    open_nodes, node = [root], root
    for number in range(1, size):
        parent = node if number <= chain else rng.choice(open_nodes)
        node = Node(id=f"node_{number:02}", hypothesis=rng.choice(IDEAS), parent=parent.id, status="pending")
        tree.nodes[node.id] = node
        parent.children.append(node.id)
        if number <= chain or rng.random() < 0.92:
            _judge(tree, node, number, rng, 0.01 if number <= chain else 1)
        if node.status == "evaluated":
            open_nodes.append(node)
    return tree


def _judge(tree, node, number, rng, step):
    before = tree.nodes[node.parent].metrics
    memory, speed = 1 + step * rng.uniform(-0.25, 0.12), 1 + step * rng.uniform(-0.08, 0.1)
    node.metrics = {MEMORY: before[MEMORY] * memory, THROUGHPUT: before[THROUGHPUT] * speed}
    ratios = {metric: value / tree.baseline[metric] for metric, value in node.metrics.items()}
    node.ratios = {metric: (ratio, ratio * 0.98, ratio * 1.02) for metric, ratio in ratios.items()}
    node.gates, node.judged_order, node.kind = Gates("passed", "passed"), number, "exploratory"
    node.code_patch, node.insights = f"patches/{node.id}.patch", "Most of the peak is the list of records."
    node.hot_spots = ["reader.py:13 holds 61% of the peak"]
    if step == 1 and rng.random() < 0.1:
        node.verdict, node.gates, node.metrics, node.ratios = "failed", Gates("failed"), None, {}
    elif memory > 0.98:
        node.verdict = "regressed" if memory > 1.02 else "unchanged"
    elif ratios[THROUGHPUT] < 0.99:
        node.verdict = "tradeoff"
    elif node.metrics[MEMORY] < tree.best.metrics[MEMORY]:
        node.verdict, tree.best_candidate = "accepted", node.id
    else:
        node.verdict = "improved"
    node.status = "pruned" if node.verdict in ("failed", "regressed") else "evaluated"
    node.reason = f"Peak memory changed by {memory - 1:+.1%} and throughput by {speed - 1:+.1%}."


def with_evidence(tree, folder, nodes, evidence=result, patch=PATCH):
    """A store that holds a patch and a result for each of these nodes."""
    store = store_in(folder)
    (folder / "patches").mkdir(exist_ok=True)
    for node in nodes:
        node.candidate_tree = f"tree of {node.id}"
        store.patch_path(node).write_bytes(patch)
        saved = evidence()
        saved.node, saved.candidate_tree = node.id, node.candidate_tree
        store.save_evidence(saved)
    return store


def assert_inert_in_a_log(output):
    assert "##[" not in output
    for line in output.split("\n"):
        assert line.isprintable()
        assert not line.lstrip().startswith("::")


def hand_written_tree():
    path = Path(__file__).parents[1] / "data" / "hand_written_tree.json"
    return codec.decode(path.read_bytes(), path.name)[0]


def tree_saying(text, size=6, chain=0):
    """A tree with this text in every field that can hold any."""
    tree = grown_tree(size, chain)
    tree.objective = tree.base_commit = tree.metrics_definition.secondary = text
    tree.lessons, tree.best_candidate = [text], f"node_{chain or 1:02}"
    for node in tree.nodes.values():
        node.hypothesis = node.insights = node.reason = text
        node.hot_spots = node.broken_guards = [text]
        node.metrics = {**(node.metrics or {}), text: text}
        node.ratios = {**node.ratios, text: (0.0, 0.0, 1.0)}
    return tree
