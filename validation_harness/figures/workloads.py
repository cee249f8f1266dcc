"""Projects whose patches have a known effect. The engine was not tuned on these workloads."""

import string
import textwrap

REPEATS = 100

# Each body takes about 10 microseconds, and a benchmark repeats it. `$name` is a name that patches change.
PREAMBLE = """
import base64, bisect, collections, csv, dataclasses, fractions, heapq, re, struct, urllib.parse, zlib

$numbers = [(i * 7919) % 1009 for i in range(100)]
$ordered = sorted($numbers)
$text = " ".join(f"user{i}@example.org wrote {i * 37} lines" for i in range(12))
$address = re.compile(r"(\\w+)@([\\w.]+)")
$rows = [f'{i},"name {i}",{i / 7:.3f}' for i in range(25)]
$graph = {i: [(i * 3 + 1) % 60, (i * 5 + 2) % 60, (i + 1) % 60] for i in range(60)}
$blob = $text.encode() * 2

@dataclasses.dataclass
class $Item:
    name: str
    price: float

def $fibonacci(n):
    return n if n < 2 else $fibonacci(n - 1) + $fibonacci(n - 2)

def $pairs(values):
    for value in values:
        yield value, value & 3
"""
BODIES = {
    "regex": "$result = $address.findall($text)",
    "heap": "$result = list($numbers)\nheapq.heapify($result)\nwhile $result:\n    heapq.heappop($result)",
    "recursion": "$result = $fibonacci(10)",
    "csv": "$result = [float($row[2]) for $row in csv.reader($rows)]",
    "records": "$result = sum($row.price for $row in [$Item('x', i) for i in range(40)])",
    "search": "$result = [bisect.bisect($ordered, $row) for $row in $numbers]",
    "graph": (
        "$result, $queue = {0}, collections.deque([0])\nwhile $queue:\n    for $row in $graph[$queue.popleft()]:\n"
        "        if $row not in $result:\n            $result.add($row)\n            $queue.append($row)"
    ),
    "formatting": "$result = ', '.join(f'{$row:5d}:{$row / 3:.2f}' for $row in $numbers[:20])",
    "generators": "$result = sum(a * b for a, b in $pairs($numbers))",
    "bytes": "$result = zlib.crc32(base64.b64decode(base64.b64encode($blob))), struct.pack('100i', *$numbers)",
    "fractions": "$result = sum(fractions.Fraction(1, $row) for $row in range(1, 8))",
    "quoting": "$result = urllib.parse.quote($text[:250])",
}


def choose(count, rng):
    """Benchmark name to body."""
    kinds = rng.sample(sorted(BODIES), len(BODIES))
    return {f"{kinds[i % len(kinds)]}_{i}": BODIES[kinds[i % len(kinds)]] for i in range(count)}


def module(benchmarks, rng=None, slower=(), percent=0, preamble=PREAMBLE):
    """The source. With `rng` it does the same under other names and among unused code, which shifts the heap."""

    def word():
        return "x" + "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 24)))

    def unused():
        if not rng:
            return ""
        functions = (
            f"def {word()}({word()}):\n    return [{word()!r}, {rng.random()}]\n" for _ in range(rng.randint(0, 4))
        )
        return (
            "".join(functions)
            + f"{word()} = {{i: str(i) * {rng.randint(1, 40)} for i in range({rng.randint(1, 60)})}}\n"
        )

    parts = [unused(), preamble]
    for name, body in benchmarks.items():
        repeats = REPEATS + (percent if name in slower else 0)
        parts += [unused(), f"def {name}():\n    for _ in range({repeats}):\n{textwrap.indent(body, ' ' * 8)}\n"]
    template = string.Template("\n".join(parts))
    names = {match["named"] for match in template.pattern.finditer(template.template)}
    return template.substitute({name: word() if rng else f"{name}_" for name in sorted(names)})


def project(benchmarks):
    tests = "".join(f"\ndef test_{name}(benchmark):\n    benchmark(library.{name})\n" for name in benchmarks)
    return {
        ".gitignore": "__pycache__/\n.benchmarks/\n.asv/\n",
        "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\ntestpaths = ["tests"]\n',
        "library.py": module(benchmarks),
        "tests/test_library.py": f"import library\n{tests}",
    }
