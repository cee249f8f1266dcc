"""A pytest plugin that puts cosmic-ray's faults into the lines that the captured benchmarks run, in a seeded order.

A fault counts if the library's whole unit suite passes with it, and the library's oracle shows another result.
To spare CPU, each is first tried in a fork of the collected suite, on the quickest tests that call its function.
"""

import ast
import gc
import os
import pickle
import random
import resource
import subprocess
import sys
import time
import warnings
from collections import Counter, defaultdict
from pathlib import Path
from types import CodeType, FunctionType

from _pytest.runner import runtestprotocol

from pytest_arbor.capture.recording import Recording

from .capture_libraries import LIBRARIES

QUICK_TESTS_SECONDS, FORK_SECONDS = 0.4, 5
UNIT_SUITE = ("-xq", "--tb=no", "--no-cov", "--ignore=tests/captured", "--ignore=validation_harness")


def recordings(root, folder="validation_harness"):
    return [Recording(path) for path in sorted(root.glob(f"{folder}/captured/*.jsonl"))]


def holdout_stops(root):
    """The first change that the generated tests would report."""
    return next((change for each in recordings(root) for change in each.changes()), "").split("\n")[0][:120]


def in_fork(action, *args, seconds=600):
    """None if it crashes or hangs."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            with open(writer, "wb") as pipe:
                pickle.dump(action(*args), pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(pid, 0)
    return pickle.loads(answer) if answer else None


def is_library(code):
    return code.co_filename.partition("/project/")[2].removeprefix("src/").startswith(f"{os.environ['LIBRARY']}/")


def lines_of_benchmarks(root):
    """Not those of the variants, which would favour the hold-out."""
    lines = defaultdict(dict)

    def trace(frame, event, arg):
        code = frame.f_code
        if event == "line" and code.co_name != "<module>":
            lines[code.co_filename][frame.f_lineno] = code.co_filename, code.co_firstlineno
        return trace if is_library(code) else None

    for each in recordings(root, "test*") + recordings(root):
        (prepared,), _ = each.prepare()
        sys.settrace(trace)
        each.run(prepared)
        sys.settrace(None)
    return dict(lines)


def fails(item):
    return any(report.failed for report in runtestprotocol(item, log=False))


def tests_by_function(items):
    """For each function, the time and the index of each passing test that calls it."""
    found = defaultdict(list)
    for index, item in enumerate(items):
        called, started = set(), time.process_time()
        sys.settrace(lambda frame, *_, called=called: called.add(frame.f_code))
        has_failed = fails(item)
        sys.settrace(None)
        for code in () if has_failed else filter(is_library, called):
            found[code.co_filename, code.co_firstlineno].append((time.process_time() - started, index))
    return dict(found)


def all_mutations(lines):
    from cosmic_ray import plugins
    from cosmic_ray.ast import ast_nodes, get_ast

    kinds = map(plugins.get_operator, sorted(plugins.operator_names()))
    operators = [kind() for kind in kinds if not kind.arguments()]
    for file in sorted(lines):
        tree = get_ast(Path(file).read_text("utf-8"))
        for node in (each for each in ast_nodes(tree) if each.start_pos[0] in lines[file]):
            for operator in operators:
                for index, (start, _) in enumerate(operator.mutation_positions(node)):
                    if start[0] in lines[file]:
                        yield file, start, tree, node, operator, index


def answers(library):
    warnings.simplefilter("ignore")
    for question in library.oracle(random.Random(0)):
        try:
            yield repr(question())
        except Exception as error:
            yield type(error).__name__


def codes_in(code):
    yield code
    for each in code.co_consts:
        yield from codes_in(each) if isinstance(each, CodeType) else ()


def try_quickly(mutation, functions, tests, library, expected):
    file, _, tree, node, operator, index = mutation
    siblings = node.parent.children
    place = next(number for number, each in enumerate(siblings) if each is node)
    siblings[place : place + 1] = filter(None, [operator.mutate(node, index)])
    source = tree.get_code()
    codes = {(each.co_name, each.co_firstlineno): each for each in codes_in(compile(ast.parse(source), file, "exec"))}
    for function in functions:
        if function.__code__.co_filename == file:
            function.__code__ = codes[function.__code__.co_name, function.__code__.co_firstlineno]
    if any(map(fails, tests)):
        return "caught by the unit suite", ""
    if all(found == wanted for found, wanted in zip(answers(library), expected, strict=True)):
        return "no change seen by the oracle", ""
    return "", source


def pytest_runtestloop(session):
    library, root, counts = LIBRARIES[os.environ["LIBRARY"]], Path.cwd(), Counter()
    lines, covering = in_fork(lines_of_benchmarks, root), in_fork(tests_by_function, session.items)
    expected = in_fork(lambda: list(answers(library)))
    assert expected == in_fork(lambda: list(answers(library))), "The oracle is not repeatable."
    suite = [sys.executable, "-m", "pytest", *UNIT_SUITE]
    assert not subprocess.run(suite, capture_output=True, check=False).returncode, "The unit suite fails."
    assert not holdout_stops(root), "The hold-out fails."
    functions = [each for each in gc.get_objects() if type(each) is FunctionType and is_library(each.__code__)]
    mutations, counted = list(all_mutations(lines)), set()
    random.Random(0).shuffle(mutations)
    gc.freeze()
    for mutation in mutations:
        file, start, _, _, operator, _ = mutation
        if (file, start) in counted:  # One fault for each place, since its others are much alike.
            continue
        tests, seconds = [], 0
        for cost, index in sorted(covering.get(lines[file][start[0]], [])):
            tests += [session.items[index]] if (seconds := seconds + cost) < QUICK_TESTS_SECONDS else []
        tried = in_fork(try_quickly, mutation, functions, tests, library, expected, seconds=FORK_SECONDS)
        fate, source = tried or ("crashes or hangs", "")
        if not fate:
            original = Path(file).read_bytes()
            try:
                Path(file).write_text(source, "utf-8")
                if subprocess.run(suite, capture_output=True, check=False).returncode:
                    fate = "caught by the unit suite"
                else:
                    counted.add((file, start))
                    fate = "stopped by the hold-out" if holdout_stops(root) else "missed by the hold-out"
                    line = source.split("\n")[start[0] - 1].strip()
                    print(f"  {fate}: {Path(file).name}:{start[0]} {type(operator).__name__}: {line}", flush=True)
            finally:
                Path(file).write_bytes(original)
        counts[fate] += 1
        if len(counted) == int(os.environ["MUTANTS"]):
            break
    print(f"  {counts.total()} of {len(mutations)} faults tried: {dict(counts)}", flush=True)
    return True
