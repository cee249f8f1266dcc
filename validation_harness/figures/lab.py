"""What the parts of the benchmark share."""

import itertools
import math
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.support import ALL_PLUGINS, Repo


@dataclass
class Lab:
    folder: Path
    # An environment with us and NumPy.
    python: str
    scale: float
    seed: int
    # The states of the machine to measure in. A long run of figures can so be taken in two halves.
    loads: tuple
    numbers: itertools.count = field(default_factory=itertools.count)

    def scaled(self, trials):
        return math.ceil(trials * self.scale)

    def series(self, by_load):
        return [(load, *each) for load in self.loads for each in by_load.get(load, ())]

    def new_folder(self):
        folder = self.folder / str(next(self.numbers))
        folder.mkdir()
        return folder

    def repo(self):
        return Repo.create(self.new_folder() / "project", python=self.python, env=dict(ALL_PLUGINS))


def timed(action, *arguments, **options):
    started = time.perf_counter()
    result = action(*arguments, **options)
    return time.perf_counter() - started, result
