"""Costs that are paid once: on import, in set-up, or by the first call."""

from .case import Case

ONCE = """
import functools
«¦{}»
@functools.cache
def prepare():
    return {}
def run():
    prepare()
    return {}
"""
TWO_BENCHMARKS = """
def test_first(benchmark):
    benchmark(work.run)
def test_second(benchmark):
    benchmark(work.run)
"""

CASES = {
    "an import moves into the function": Case(
        "passes",
        """
        «import numpy¦»
        def run():
            «pass¦import numpy»
            return float(numpy.mean([i * i for i in range(20000)]))
        """,
    ),
    "an import is declared lazy, and still used": Case(
        "passes",
        """
        «¦lazy »import numpy
        def run():
            return float(numpy.mean([i * i for i in range(20000)]))
        """,
    ),
    "a heavy import that nothing uses is no longer lazy": Case(
        "regressed", "«lazy ¦»import pandas\ndef run():\n    return spin(2000)\n", reason="to start up"
    ),
    "counting the cores moves into the first call": Case(
        "passes",
        """
        import functools, os, threading
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        @functools.cache
        def cores():
            return min(2, len(os.sched_getaffinity(0)))
        «cores()¦»
        def run():
            spin(20_000 // cores())
        """,
    ),
    "start-up no longer leaves large holes in the heap": Case(
        "passes",
        """
        «LAST = [bytearray(70_000) for _ in range(40)][-1]¦»
        def run():
            return len([bytearray(200_000) for _ in range(6)]) + spin(4000)
        """,
    ),
    "start-up no longer leaves small holes in the heap": Case(
        "passes",
        """
        «SOME = list(range(1000, 120_000))[::400]¦»
        def run():
            return len(tuple(range(1000, 101_000)))
        """,
    ),
    "a one-off load hides the usual peak": Case(
        "regressed",
        ONCE.format("", "len(bytes(5_000_000))", "len(bytes(«50_000¦500_000»)) + spin(600_000)"),
        reason="peak memory",
    ),
    "code is generated on the first call": Case(
        "passes",
        """
        import functools
        ROW = {f"column{i}": i for i in range(60)}
        @functools.cache
        def getter():
            return eval(f"lambda row: [{', '.join(f'row[{name!r}]' for name in ROW)}]")
        def run():
            return len(«[ROW[name.strip().lower()] for name in ROW]¦getter()(ROW)»)
        """,
    ),
    "a heavy new import": Case(
        "regressed",
        ONCE.format("import pandas", 0, "spin(2000)"),
        reason="to start up",
        # The profile is of time or of memory, whichever rose more on this machine.
        place=r"<module> \(work\.py|work\.py:5$",
    ),
    "a heavy new import, in a function, that a plugin has loaded": Case(
        "regressed",
        ONCE.format("", "«0¦load()»", "spin(2000)") + "def load():\n    from pandas import DataFrame\n",
        reason="to start up",
        files={"pytest.ini": "[pytest]\naddopts = -p pandas\n"},
    ),
    "200 MB built on import": Case(
        "regressed", ONCE.format("SQUARES = [i * i for i in range(5_000_000)]", 0, "spin(2000)"), reason="to start up"
    ),
    "a slow first call": Case(
        "regressed", ONCE.format("", "spin(«10¦12_000_000»)", "spin(2000)"), reason="more to start up", place="spin"
    ),
    "slower behind a cache that was there": Case(
        "regressed",
        """
        import functools
        @functools.lru_cache
        def fields(text):
            «¦[text[:end].count(",") for end in range(len(text))]»
            return tuple(text.split(","))
        def run():
            return len(fields("x,y,z," * 500))
        """,
        reason="in its first call",
    ),
    "a constructor holds 70 MB more": Case(
        "regressed",
        """
        class Catalogue:
            def __init__(self, size):
                self.keys = «range(size)¦list(map(str, range(size)))»
            def search(self):
                return spin(2000)
        """,
        "benchmark(work.Catalogue(1_000_000).search)",
        reason="to start up",
    ),
    "the answer is worked out in the constructor": Case(
        "not accepted",
        """
        class Ledger:
            def __init__(self, rows):
                self.rows = rows
                «¦self._total = sum(i * i for i in rows)»
            def total(self):
                return «sum(i * i for i in self.rows)¦self._total»
        """,
        "benchmark(work.Ledger(list(range(20000))).total)",
        reason="to its set-up",
    ),
    "a large file is mapped, and barely read": Case(
        "passes",
        """
        import collections, mmap
        def ending(path):
            with open(path, "rb") as file:
                «return collections.deque(iter(lambda: file.read(1_000_000), b""), 1)[0][-4:]¦with mmap.mmap(
                    file.fileno(), 0, access=mmap.ACCESS_READ
                ) as mapped:
                    return mapped[-4:]»
        """,
        """
        (tmp_path / "data").write_bytes(b"x" * 20_000_000)
        assert benchmark(work.ending, tmp_path / "data") == b"xxxx"
        """,
    ),
    "a sleep on import": Case("regressed", ONCE.format("import time; time.sleep(0.4)", 0, "spin(2000)")),
    "a large buffer for a moment on import": Case(
        "regressed",
        ONCE.format("SIZE = len(b'x' * 60_000_000)", 0, "spin(2000)"),
        reason="needs .* MB",
        place="work.py:5",
    ),
    "half of the work moves to a round's set-up": Case(
        "not accepted",
        """
        class Job:
            def __init__(self):
                self._start = «None¦spin(30_000)»
            def finish(self):
                return (self._start or spin(30_000)) + spin(30_000)
        """,
        "benchmark.pedantic(work.Job.finish, setup=lambda: ((work.Job(),), {}), rounds=50)",
        reason="to its set-up",
    ),
    "a cache behind a real gain": Case(
        "not accepted",
        """
        import functools
        «¦@functools.cache»
        def checksum(text):
            «spin(200_000)¦»
            return sum(ord(letter) * 31 % 7 for letter in text)
        def run(text):
            return checksum(text) + spin(3000)
        """,
        'benchmark(work.run, "arbor" * 4000)',
        reason="remember",
    ),
    "a cache under a hash, behind a larger gain": Case(
        "not accepted",
        """
        _sums = {}
        def run(numbers):
            spin(«300_000¦0»)
            key = len(numbers), numbers[0]
            if «True¦key not in _sums»:
                _sums[key] = sum(number * number for number in numbers)
            return (_sums[key] + spin(30_000)) % 97
        """,
        "benchmark(work.run, list(range(60_000)))",
        reason="remember",
    ),
    "an index that serves any query": Case(
        "accepted",
        """
        class Words:
            def __init__(self):
                self._words, self._index = [f"w{i}" for i in range(3000)], None
            def find(self, queries):
                «return sum(map(self._words.index, queries))¦if not self._index:
                    self._index = {word: place for place, word in enumerate(self._words)}
                return sum(self._index[query] + spin(50) * 0 for query in queries)»
        """,
        "benchmark(work.Words().find, [f'w{i}' for i in range(2000, 2400)])",
    ),
    "a lazy table moves to import, with two benchmarks": Case(
        "passes",
        ONCE.format("", "[str(i) for i in range(1_500_000)]", "spin(2000)") + "«¦prepare()»\n",
        TWO_BENCHMARKS,
    ),
    "a dear table that faster calls repay": Case(
        "passes", ONCE.format("", "spin(«10¦8_000_000»)", "spin(«60_000¦20_000») and None"), reason="faster calls repay"
    ),
    "a small new import": Case("passes", ONCE.format("import fractions, sqlite3, statistics", 0, "spin(2000)")),
    "a pattern compiled in the constructor": Case(
        "accepted",
        """
        import re
        class Splitter:
            def __init__(self):
                self._words = «None¦re.compile("[a-z]+").findall»
            def count(self, text):
                return len(«"".join(c if "a" <= c <= "z" else " " for c in text).split()¦self._words(text)»)
        """,
        'benchmark(work.Splitter().count, "unquestionably, representative " * 500)',
    ),
}
