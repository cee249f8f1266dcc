"""One job's share of a gate's benchmarks. Pure.

A shard knows all benchmarks, so its rows share the error rate as they would in one job that measured them all.
"""

import hashlib
from collections.abc import Iterable, Sequence

from ..measure.evidence import Benchmark
from ..result import Shard


def digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def ids_of(benchmarks: Iterable[Benchmark]) -> list[str]:
    return sorted({each.test.id for each in benchmarks})


def share_of(shard: Shard, benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
    """Dealt out in turn, since neighbours tend to cost alike."""
    own = set(ids_of(benchmarks)[shard.index - 1 :: shard.count])
    return [each for each in benchmarks if each.test.id in own]
