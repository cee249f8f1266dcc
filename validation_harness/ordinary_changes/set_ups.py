"""Benchmarks whose fixtures, data or form could hide a change, or feign one."""

from .case import Case

DOUBLED = "def run():\n    return spin(«3000¦6000»)\n"

CASES = {
    "a fixture writes a relative file": Case(
        "regressed",
        DOUBLED,
        """
        import pathlib, time
        @pytest.fixture
        def lines():
            path = pathlib.Path("lines.txt")
            with path.open("a") as file:
                file.write("x\\n" * 20)
            time.sleep(0.3)
            yield path.read_text().count("x")
            time.sleep(0.3)
            path.unlink()
        def test_run(benchmark, lines):
            assert lines == 20
            benchmark(work.run)
        def test_other(benchmark):
            benchmark(sum, range(5000))
        """,
    ),
    "unseeded data at module level": Case(
        "passes",
        "def run(sizes):\n    return len([bytes(«n¦size») for «n¦size» in sizes])\n",
        """
        import random
        SIZES = random.Random().choices(range(1000, 50000), k=40)
        def test_run(benchmark):
            benchmark(work.run, SIZES)
        """,
    ),
    "the result belongs to the last call": Case(
        "passes",
        "rows = []\ndef add():\n    rows.append(None)\n    return len(«rows¦(rows)»)\n",
        "assert benchmark(work.add) == len(work.rows)",
    ),
    "a marked test whose repeats skip the work": Case(
        "regressed",
        "def build(path):\n    path.exists() or path.write_text(str(spin(«100_000¦300_000»)))\n",
        "@pytest.mark.benchmark\ndef test_build(tmp_path):\n    work.build(tmp_path / 'out')\n",
    ),
    "a marked test fetches the fixture late": Case(
        "regressed",
        DOUBLED,
        """
        import time
        @pytest.mark.benchmark
        def test_run(request):
            time.sleep(0.1)
            request.getfixturevalue("benchmark")(work.run)
        """,
        reason=r"throughput of test_run fell [45]\d",
    ),
    "a marked test gets new state from setup_method": Case(
        "regressed",
        "def drain(queue):\n    while queue:\n        queue.pop() + spin(«100¦200»)\n",
        """
        class TestQueue:
            def setup_method(self):
                self.queue = [1] * 100
            @pytest.mark.benchmark
            def test_drain(self):
                work.drain(self.queue)
        """,
        reason="throughput",
    ),
    "a marker with CodSpeed's arguments": Case(
        "regressed", DOUBLED, "@pytest.mark.benchmark(max_rounds=5)\ndef test_run(benchmark):\n    benchmark(work.run)"
    ),
    "gevent patches in a conftest": Case(
        "regressed", DOUBLED, files={"tests/conftest.py": "import gevent.monkey\ngevent.monkey.patch_all()\n"}
    ),
    "one round of a few microseconds": Case(
        "regressed", "def run():\n    return spin(«100¦130»)\n", "benchmark.pedantic(work.run)", reason="throughput"
    ),
    "faster, and logs what pytest captures": Case(
        "passes",
        """
        import logging
        def run():
            for step in range(100):
                «spin(10000)¦logging.getLogger("work").warning("step %d", step)»
        """,
    ),
    "a fixture's thread allocates": Case(
        "regressed",
        "def run():\n    return len(bytes(«1¦2»_000_000)) and spin(200_000)\n",
        """
        import threading
        @pytest.fixture
        def neighbour():
            done = threading.Event()
            def allocate():
                while not done.wait(0.001):
                    block = bytes(10_000_000)
            thread = threading.Thread(target=allocate)
            thread.start()
            yield
            done.set()
            thread.join()
        def test_run(benchmark, neighbour):
            benchmark(work.run)
        """,
        reason="peak memory",
    ),
}
