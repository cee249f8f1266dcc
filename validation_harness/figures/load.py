"""A busy machine: on each core, a process that works and rests in random bursts of 20 to 400 ms."""

import contextlib
import multiprocessing
import os
import random
import time

LOADS = ("quiet", "loaded")


def _burst(parent, seed):
    rng, block = random.Random(seed), bytes(16 << 20)
    while os.getppid() == parent:
        thrash_the_cache, end = rng.random() < 0.5, time.monotonic() + rng.uniform(0.02, 0.4)
        while time.monotonic() < end:
            bytearray(block) if thrash_the_cache else sum(range(20_000))
        time.sleep(rng.uniform(0.02, 0.4))


@contextlib.contextmanager
def machine(load):
    """`load` is "quiet" or "loaded"."""
    context = multiprocessing.get_context("fork")
    seeds = range(os.cpu_count() if load == "loaded" else 0)
    processes = [context.Process(target=_burst, args=(os.getpid(), seed), daemon=True) for seed in seeds]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.join()
