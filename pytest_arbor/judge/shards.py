"""One job's share of a gate's benchmarks. Pure.

A shard knows all benchmarks, so its rows share the error rate as they would in one job that measured them all.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..measure.contrast import Contrast
from ..measure.evidence import Benchmark
from ..result import Shard
from ..stats.sequential import may_agree_by_chance


def digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def ids_of(benchmarks: Iterable[Benchmark]) -> list[str]:
    return sorted({each.test.id for each in benchmarks})


def share_of(shard: Shard, benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
    """Dealt out in turn, since neighbours tend to cost alike."""
    own = set(ids_of(benchmarks)[shard.index - 1 :: shard.count])
    return [each for each in benchmarks if each.test.id in own]


def beside_other_shards(shard: Shard, contrasts: Sequence[Contrast]) -> list[Contrast]:
    """Withholds a claim of change that erratic rows might make by chance.

    The analysis allows for those that it sees. Each other shard may have as many, and takes the same risk.
    """
    jumps = [max(each.samples.values()) - min(each.samples.values()) for each in contrasts]

    def doubted(contrast: Contrast, own_jump: float) -> Contrast:
        found, size = contrast.estimate, abs(contrast.estimate.center)
        if found.low <= 0 <= found.high:
            return contrast
        others = sum(jump >= size for jump in jumps) - (own_jump >= size)
        if not may_agree_by_chance(len(contrast.samples), (1 + others) * shard.count - 1):
            return contrast
        return replace(contrast, estimate=replace(found, low=min(found.low, 0.0), high=max(found.high, 0.0)))

    return list(map(doubted, contrasts, jumps))
