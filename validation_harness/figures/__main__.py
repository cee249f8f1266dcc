"""Runs pytest-arbor and its peers on the same patches of known effect, and prints the figures."""

import argparse
import tempfile
from pathlib import Path

from ..scratch_environments import create_environment
from . import accuracy, commands, demo, kinds, overheads, search, speed
from .lab import Lab
from .load import LOADS

PARTS = {
    part.__name__: part
    for part in (
        accuracy.ours,
        accuracy.native,
        kinds.kinds,
        accuracy.simulation,
        accuracy.peers,
        speed.small,
        speed.real,
        speed.documents,
        commands.commands,
        demo.demo_nodes,
        search.landscapes,
        overheads.plain_pytest,
        overheads.large_trees,
        overheads.large_repository,
        overheads.long_search,
    )
}

parser = argparse.ArgumentParser(prog="python -m validation_harness.figures", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all of them by default")
parser.add_argument("--scale", type=float, default=1.0, help="multiplies every number of trials")
parser.add_argument("--seed", type=int, default=1, help="picks the workloads and the patches")
parser.add_argument("--load", choices=LOADS, help="only the trials in this state of the machine")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"unknown part {unknown.pop()!r}")

with tempfile.TemporaryDirectory() as folder:
    python = create_environment(Path(folder, "venv"), "--compile-bytecode", "numpy")
    lab = Lab(Path(folder), python, arguments.scale, arguments.seed, (arguments.load,) if arguments.load else LOADS)
    for name in arguments.parts or PARTS:
        for line in PARTS[name](lab):
            print(line, flush=True)
