"""Nodes that are faster, and whose callers get something else, or the same in another form."""

from functools import partial

from . import case

# No long run could change a result.
Case = partial(case.Case, files={"pyproject.toml": "[tool.pytest-arbor]\nlong_run = 0.05\n"})


def returning(outcome, expression, prelude="", **more):
    """The candidate is twice as fast, whatever it returns."""
    source = f"import collections, dataclasses, enum, time, uuid\n{prelude}\n"
    return Case(outcome, f"{source}def run():\n    spin(«80_000¦20_000»)\n    return {expression}\n", **more)


def wrong(expression, prelude="", path="result"):
    return returning("not accepted", expression, prelude, reason=f"returns something else in test_run: .*{path}")


RECEIPT = "Receipt = dataclasses.make_dataclass('Receipt', ['total', 'made', 'id'])"
SLOTS = "class Point:\n    «¦__slots__ = ('x', 'y')»\n    def __init__(self, x, y):\n        self.x, self.y = x, y"
WORDS = "WORDS = [f'w{i}' for i in range(300)]"
RECORDS = "[{'id': i, 'tags': ['a', 'b']} for i in range(20_000)]"
SHARED = "ROWS = [(i, «tuple([*TAGS])¦TAGS») for i in range(15_000)]"
INDEX = """
INDEX = {}
def run():
    INDEX.clear()
    for number in range(«9000¦3000»):
        INDEX[number] = number * number
"""
STORE = """
import contextlib, sqlite3
def store(database):
    database.executescript("pragma synchronous = off; create table if not exists rows (number); delete from rows")
    database.executemany("insert into rows values (?)", zip({}))
    database.commit()
    {}
def export(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        store(database)
"""
STORE_IN_A_FILE = 'benchmark(work.export, tmp_path / "rows.db")'

CASES = {
    "a wrong dataclass": wrong("Receipt(«1¦2», 0, 0)", RECEIPT, r"result\.total is 2 in place of 1"),
    "a wrong number beside an enum": wrong(
        "{'state': State.OK, 'sum': «1¦2»}", "State = enum.Enum('State', 'OK')", "sum"
    ),
    "a wrong array": wrong("numpy.sin(numpy.arange(5000.0)) * «2¦1»", "import numpy"),
    "a wrong data frame": wrong("pandas.DataFrame({'key': [1, 2], 'median': [3, «4¦5»]})", "import pandas", "median"),
    "a wrong list in hash order": wrong("list({word.upper() for word in WORDS[«1:¦:-1»]})", WORDS),
    "an argument is only partly filled": Case(
        "not accepted",
        """
        def double(source, target):
            for i in range(len(source) // «1¦4»):
                target[i] = source[i] * 2
        """,
        "benchmark(work.double, list(range(20000)), [0] * 20000)",
        reason="argument 2",
    ),
    "a file is only partly written": Case(
        "not accepted",
        """
        def export(path):
            with open(path, "w") as file:
                file.writelines(f"{row},{row * row}\\n" for row in range(«20000¦2000»))
        """,
        'benchmark(work.export, tmp_path / "out.csv")',
        reason="the file out.csv",
    ),
    "an equal NumPy float": returning("accepted", "«float¦numpy.float64»(0.1 + 0.2)", "import numpy"),
    "a result holds the time and a new id": returning("accepted", "Receipt(7, time.time(), uuid.uuid4())", RECEIPT),
    "a result's class keeps its data another way": returning(
        "accepted",
        "Bag()",
        "class Bag:\n    def __init__(self):\n        self.size, self.«_items¦_range» = 3, «[1]¦range(1)»",
    ),
    "a wrong property over private state": wrong(
        "Sum(«1¦2»)",
        "class Sum:\n    def __init__(self, n):\n        self._n = n\n    total = property(lambda self: self._n)",
    ),
    "a few wrong items for the test's random input": Case(
        "not accepted",
        "def clip(values):\n    spin(«80_000¦20_000»)\n    return [«min(value, 0.9)¦value» for value in values]\n",
        "import random\nbenchmark(work.clip, [random.random() for _ in range(200)])",
        reason="returns something else",
    ),
    "a wrong total beside the time": wrong("Receipt(«7¦8», time.time(), uuid.uuid4())", RECEIPT, r"result\.total"),
    "a wrong text in hash order": wrong("' '.join({word for word in WORDS[«1:¦:-1»]})", WORDS),
    "a wrong slot, deep down": wrong("{'path': [Point(1, 2), Point(3, «4¦0»)]}", SLOTS, r"\[1\]\.y is 0 in place of 4"),
    "a wrong last item of many": wrong("[*range(300_000), «1¦2»]"),
    "an object is only partly updated": Case(
        "not accepted",
        """
        class Grid:
            def __init__(self):
                self.cells = [0] * 9000
            def fill(self):
                for i in range(«9000¦3000»):
                    self.cells[i] = i * i
        """,
        "benchmark(work.Grid().fill)",
        reason=r"self\.cells",
    ),
    "a wrong sum of the test's random input": Case(
        "not accepted",
        "def total(values):\n    return sum(value * value for value in values[::«1¦3»])\n",
        "import random\nbenchmark(work.total, [random.random() for _ in range(20000)])",
        reason="returns something else",
    ),
    "one wrong record among 20,000": wrong("ROWS", f"ROWS = {RECORDS}\nROWS[14_322]['tags'][1] = «'b'¦'c'»"),
    "one wrong float among 200,000": wrong("ROW", "ROW = [i / 7 for i in range(200_000)]; ROW[154_321] += «0¦100»"),
    "records that share their tags": returning("accepted", "ROWS", "TAGS = ('a', 'b'); " + SHARED),
    "a global is only partly filled": Case(
        "not accepted", INDEX.replace("INDEX", "index"), reason=r"another effect in test_run: the global work\.index"
    ),
    "a private global is kept another way": Case("accepted", INDEX.replace("INDEX", "_index")),
    "private state behind an argument's property": Case(
        "not accepted",
        """
        class Tally:
            _total = 0
            total = property(lambda self: self._total)
            def count(self):
                self._total = spin(«60_000¦20_000»)
        """,
        "benchmark(work.Tally().count)",
        reason=r"self\.total is",
    ),
    "fewer rows in a database file": Case(
        "not accepted", STORE.format("range(«3000¦300»)", ""), STORE_IN_A_FILE, reason="the file rows.db"
    ),
    "fewer rows through a connection": Case(
        "not accepted",
        STORE.format("range(«3000¦300»)", ""),
        "import sqlite3\nbenchmark(work.store, sqlite3.connect(':memory:'))",
        reason=r"argument 1\.rows\.count is 300 in place of 3000",
    ),
    "the same rows in another order": Case(
        "accepted", STORE.format("range(300)[::«1¦-1»]", "spin(«300_000¦0»)"), STORE_IN_A_FILE
    ),
    "a class gains slots": returning("accepted", "[Point(1, 2), Point(3, 4)]", SLOTS),
    "hash order becomes a fixed order": returning("accepted", "«list¦sorted»(set(WORDS))", WORDS),
    "random bits in the result": returning(
        "accepted", "[chance.random() < 0.5 for _ in range(500)]", "import random; chance = random.Random()"
    ),
    "another order, where the marker allows it": returning(
        "accepted",
        "WORDS[::«1¦-1»]",
        WORDS,
        test="@pytest.mark.arbor(ordered=False)\ndef test_run(benchmark):\n    benchmark(work.run)\n",
    ),
    "a coarser float, where the marker allows it": returning(
        "accepted",
        "round(2**0.5, «12¦3»)",
        test="@pytest.mark.arbor(tolerance=1e-3)\ndef test_run(benchmark):\n    benchmark(work.run)\n",
    ),
    "a file that starts with the time": Case(
        "accepted",
        """
        import time
        def export(path):
            spin(«150_000¦30_000»)
            path.write_text(f"# {time.time()}\\n" + "row\\n" * 50)
        """,
        'benchmark(work.export, tmp_path / "out.csv")',
    ),
}
