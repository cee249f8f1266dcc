"""Accuracy on workloads that are unlike a plain Python loop, each kind counted apart."""

import random
import statistics
import sysconfig
from collections import Counter

from . import workloads
from .lab import timed
from .load import LOADS, machine

# Percent more work in every benchmark, trials.
TRIALS = dict.fromkeys(LOADS, ((0, 50), (3, 20), (2, 20)))

PREAMBLE = """
import asyncio, itertools, os, sqlite3, numpy, extension

$array = numpy.arange(4000.0)
$database = sqlite3.connect(":memory:")
$database.execute("create table items (price real)")
$database.executemany("insert into items values (?)", [(i / 7,) for i in range(200)])
$loop = asyncio.new_event_loop()
$calls = itertools.count(1)
$size = 1_000_000 + 50_000 * (os.urandom(1)[0] % 2)

def built_extension():
    extension.mix()

def periodic_cost():
    for _ in range(50 if next($calls) % 10 else FLUSH):
        $fibonacci(10)

def varying_peak():
    bytes($size)
    steady()
"""
BODIES = {
    "with_numpy": "$result = numpy.sqrt($array * 2 + 1).sum()",
    "with_sqlite": "$result = $database.execute('select sum(price) from items').fetchone()",
    "with_asyncio": "$loop.run_until_complete(asyncio.sleep(0))",
    "single_round": workloads.BODIES["graph"],
    "steady": workloads.BODIES["search"],
}
KINDS = (
    "built_extension",
    "with_numpy",
    "with_sqlite",
    "with_asyncio",
    "single_round",
    "periodic_cost",
    "varying_peak",
)
EXTENSION = """
#include <Python.h>
/* COMMENT */
static PyObject *mix(PyObject *self, PyObject *unused) {
    static volatile unsigned long state = 1;
    for (long step = 0; step < 4000L * REPEATS; step++) state = state * 31 + step;
    Py_RETURN_NONE;
}
static PyMethodDef methods[] = {{"mix", mix, METH_NOARGS, NULL}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "extension", NULL, -1, methods};
PyMODINIT_FUNC PyInit_extension(void) { return PyModule_Create(&module); }
"""


def _sources(rng=None, percent=0):
    # Ten calls make 1,000 repeats in all, and the patch adds its share to the tenth alone.
    preamble = workloads.PREAMBLE + PREAMBLE.replace("FLUSH", str(550 + 10 * percent))
    extension = EXTENSION.replace("REPEATS", str(workloads.REPEATS + percent))
    return {
        "library.py": workloads.module(BODIES, rng, BODIES, percent, preamble),
        "extension.c": extension.replace("COMMENT", str(rng and rng.random())),
    }


def _project():
    files = workloads.project({})
    build = f"cc -O2 -shared -fPIC -I{sysconfig.get_path('include')} extension.c -o extension.so"
    files["pyproject.toml"] += f"[tool.pytest-arbor]\nbuild = {build!r}\n"
    for kind in KINDS:
        call = "benchmark.pedantic" if kind == "single_round" else "benchmark"
        files["tests/test_library.py"] += f"\ndef test_{kind}(benchmark):\n    {call}(library.{kind})\n"
    return files | _sources()


def kinds(lab):
    repo = lab.repo().commit(_project())
    for load, percent, trials in lab.series(TRIALS):
        hits, seconds = Counter(), []
        with machine(load):
            for number in range(lab.scaled(trials)):
                repo.write(_sources(random.Random(f"{lab.seed} {load} {number}"), percent))
                took, run = timed(repo.judge, "--arbor", "--arbor-measure-all")
                seconds.append(took)
                for kind in KINDS:
                    own = {row["change"] for row in run.result["comparisons"] if row["benchmark"].endswith(kind)}
                    hits[kind] += run.row(kind)["change"] == "worse" if percent else bool(own & {"better", "worse"})
        yield (
            f"kinds, {load}: {f'{percent}% caught' if percent else 'false alarms'} of {len(seconds)}: "
            f"{dict(hits)}; median {statistics.median(seconds):.1f} s"
        )
