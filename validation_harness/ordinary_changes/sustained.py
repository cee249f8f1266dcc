"""Costs that show only over many calls."""

from .case import Case


def periodic(outcome, period, size, extra, **more):
    """`extra` is the work of one call in each period, before and after, in units of a usual call's."""
    source = f"""
    calls = 0
    def flush():
        spin({size} * {extra})
    def run():
        global calls
        calls += 1
        if calls % {period} == 0:
            flush()
        return spin({size})
    """
    return Case(outcome, source, **more)


def batching(outcome, size):
    source = f"""
    calls = 0
    def run():
        global calls
        calls += 1
        «spin(600_000)¦spin(300_000 + {size} * (calls % 16 == 0))»
    """
    return Case(outcome, source)


CYCLES = """
«¦{}»
class Link:
    def __init__(self, owner):
        self.owner = owner
def run():
    «chain¦links» = []
    «chain¦links» += (Link(«chain¦links») for _ in range(20000))
    return len(«chain¦links»)
"""
RECORDS = """
import collections, functools, itertools
numbers = itertools.count(1000)
{}
def run():
    {}
    return spin(10_000)
"""
BOUNDED = "render = functools.lru_cache({})(lambda key: bytes(250))"

CASES = {
    "every 3rd call of 100 ms": periodic("regressed", 3, 3_000_000, "«0¦3»"),
    "every 10th call of 10 ms": periodic("regressed", 10, 300_000, "«0¦10»"),
    "every 50th call of 3 ms": periodic("regressed", 50, 100_000, "«0¦50»"),
    "every 5,000th call of 50 us": periodic("regressed", 5000, 1500, "«0¦5000»"),
    "every 11th of 12 pedantic rounds": periodic(
        "regressed", 11, 3_000_000, "«0¦11»", test="benchmark.pedantic(work.run, rounds=12)"
    ),
    "a stall at random": Case(
        "regressed",
        """
        import random
        chance = random.Random()
        def run():
            return spin(1500 + 1_500_000 * (chance.random() < «0¦0.001»)) and None
        """,
    ),
    "a cost that grows over 20,000 rounds": Case(
        "regressed",
        """
        seen = «set()¦[]»
        def run():
            if len(seen) not in seen:
                seen.«add¦append»(len(seen))
            return spin(1000)
        """,
        "benchmark.pedantic(work.run, rounds=20000)",
        reason=r"throughput of test_run fell (3[4-9]|[4-9]\d)\.",
    ),
    "batching that is slower in all": batching("not accepted", 48 * 300_000),
    "batching that is faster in all": batching("accepted", 2 * 300_000),
    "both sides flush now and then": periodic("passes", 40, 30_000, "«40¦4 * 10»"),
    "a list that is never trimmed": Case(
        "regressed",
        """
        bodies = []
        def run():
            body = bytearray(100_000)
            «pass¦bodies.append(body)»
            return spin(200_000)
        """,
        reason="keeps 100 kB more with every call",
        place="work.py:6",
    ),
    "a cached method keeps every instance": Case(
        "not accepted",
        """
        import functools
        class Page:
            def __init__(self):
                self.pixels = bytearray(500_000)
            «¦@functools.cache»
            def ink(self):
                return sum(self.pixels[i] for i in range(0, 500_000, 10))
        def run():
            page = Page()
            return page.ink() + page.ink()
        """,
        reason=r"keeps 50\d kB more with every call",
    ),
    "the collector is off, as a node": Case("not accepted", CYCLES.format("import gc; gc.disable()"), reason="keeps"),
    "the collector is off, at the gate": Case("regressed", CYCLES.format("import gc; gc.disable()"), reason="keeps"),
    "both sides leave cycles to the collector": Case("passes", CYCLES.format("")),
    "both sides grow alike": Case("passes", RECORDS.format("«log¦kept» = []", "«log¦kept».append(bytes(2000))")),
    "100 MB kept from the second call on": Case(
        "regressed",
        RECORDS.format("index = []", "index.extend([b'x' * «100¦100_000_000»] if next(numbers) == 1001 else ())"),
        reason="keeps 100 MB more",
    ),
    "memory in a child process": Case(
        "regressed",
        """
        import subprocess, sys
        CHILD = "from time import *; end = time() + 0.3; data = b'x' * «1¦60»_000_000; sleep(max(0, end - time()))"
        def run():
            return subprocess.call([sys.executable, "-S", "-c", CHILD])
        """,
        reason=r"peak memory of test_run rose .*-fold",
    ),
    "a small string kept by every call": Case(
        "regressed",
        RECORDS.format("trail = []", "«str¦trail.append»(f'{next(numbers):0400}')"),
        reason=r"keeps 4\d\d B more with every call",
    ),
    "an unbounded cache of new keys": Case(
        "regressed",
        RECORDS.format("render = functools.lru_cache(«32¦None»)(lambda key: bytes(3000))", "render(next(numbers))"),
        reason="with every call",
    ),
    "a flush that only needs more memory": Case(
        "regressed",
        RECORDS.format("", "next(numbers) % 400 or len(b'x' * «1000¦80_000_000») + spin(«200_000¦100_000»)"),
    ),
    "a flush that was there gets dearer": periodic("regressed", 200, 15_000, "«100¦160»"),
    "a sleep in every 100th call": Case(
        "regressed", RECORDS.format("import time", "«next(numbers)¦next(numbers) % 100 or time.sleep(0.02)»")
    ),
    "a bounded history": Case(
        "passes", RECORDS.format("recent = collections.deque(maxlen=«1¦1500»)", "recent.append(bytes(500))")
    ),
    "a bounded cache that no run could fill": Case(
        "passes", RECORDS.format(BOUNDED.format("«1¦20_000»"), "render(next(numbers))")
    ),
    "a cache whose own code bounds it": Case(
        "passes",
        """
        import itertools
        numbers, texts = itertools.count(), {}
        def run():
            if len(texts) >= «1¦20_000»:
                del texts[next(iter(texts))]
            texts[next(numbers)] = bytes(250)
            return spin(20_000)
        """,
    ),
    "a bounded cache that will hold 200 MB": Case(
        "regressed", RECORDS.format(BOUNDED.format("«1¦500_000»"), "render(next(numbers))"), reason=r"keeps \d{3} MB"
    ),
    "a leak beside a cache that is filling": Case(
        "regressed",
        RECORDS.format(BOUNDED.format("«1¦20_000»") + "; trail = []", "«len¦trail.append»(render(next(numbers)) * 2)"),
        reason="with every call",
    ),
    "a flush of twice the size, half as often": Case(
        # In steps of one size, since `spin` pays more for each large number.
        "passes",
        RECORDS.format("", "next(numbers) % «10¦20» or [spin(10_000) for _ in range(«5¦10»)]"),
    ),
    "a leak is mended": Case(
        "passes", RECORDS.format("trail = []", "«trail.append¦len»(bytes(20_000))"), reason="less with every call"
    ),
    "a warning in every call": Case(
        "passes",
        """
        import warnings
        def run():
            «spin(5000)¦warnings.warn("use walk", DeprecationWarning)»
            return spin(5000)
        """,
    ),
    "a faster node that leaves cyclic garbage": Case(
        "accepted",
        """
        def run():
            «spin(60_000)¦loop = []; loop.append(loop)»
            return spin(20_000)
        """,
    ),
}
