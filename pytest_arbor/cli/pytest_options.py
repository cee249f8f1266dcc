"""What pytest's `--arbor` options do."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import pytest

from ..errors import UsageError
from ..files import write_atomically
from ..judge.change import judge_change
from ..judge.change_policy import ChangePolicy
from ..judge.node import evaluate_node, take_baseline
from ..judge.request import Options
from ..measure.harness import Selection
from ..report.progress import progress_display
from ..report.terminal import make_console, print_result
from ..result import MOST_SHARDS, Shard
from ..workspace.project import Project
from .exits import guarded
from .outcome import as_json, next_command, without_options, write_reports

_MODES = ("arbor", "arbor_gate", "arbor_baseline", "arbor_evaluate")
# An option, and the modes that it goes with.
_NEEDS = {
    "arbor_patch": ("arbor_gate",),
    **dict.fromkeys(
        ("arbor_allow", "arbor_require_gain", "arbor_fail_over", "arbor_no_tests", "arbor_shard"),
        ("arbor", "arbor_gate"),
    ),
}
_FOR_ONE_JOB = ("--arbor-shard", "--arbor-json", "--arbor-markdown", "--arbor-html", "--junitxml", "--junit-xml")
_OURS_WITH_A_VALUE = (
    *(f"--arbor-{name}" for name in ("gate", "patch", "allow", "evaluate", "tree", "budget", "fail-over")),
    *_FOR_ONE_JOB,
)


def run(config: pytest.Config, notes: list[str]) -> int:
    return guarded(lambda: _run(config, notes))


def _run(config: pytest.Config, notes: list[str]) -> int:
    option, console = config.option, make_console()
    mode = _mode(config)
    folder = config.invocation_params.dir.resolve()
    paths = [] if mode in ("arbor_baseline", "arbor_evaluate") else _selected_paths(config, folder)
    start = Path(os.path.commonpath([path for path, _ in paths])) if paths else folder
    project = Project.find(start, Path(option.arbor_tree) if option.arbor_tree else None)
    junit = getattr(option, "xmlpath", None)
    for report in filter(None, (option.arbor_json, option.arbor_markdown, option.arbor_html, junit)):
        if Path(report).resolve() == project.tree_path.resolve():
            raise UsageError(f"The result would overwrite the tree, {report}. Did you mean --arbor-tree?")
    with progress_display(console) as on_progress:
        options = Options(option.arbor_budget, on_progress, config.hook)
        if mode == "arbor_baseline":
            result = take_baseline(project, options)
        elif mode == "arbor_evaluate":
            result = evaluate_node(project, option.arbor_evaluate, options)
        else:
            arguments = list(map(str, config.invocation_params.args))
            policy = ChangePolicy(
                option.arbor_gate,
                tuple(option.arbor_allow or ()),
                option.arbor_require_gain,
                option.arbor_fail_over,
                _shard(option.arbor_shard, arguments),
                runs_unit_tests=not option.arbor_no_tests,
                measures_all=option.arbor_measure_all,
            )
            patch = Path(option.arbor_patch) if option.arbor_patch else None
            result = judge_change(project, policy, _selection(config, project, folder, paths), patch, options)
            result.next_command = next_command(arguments, result)
    result.notes += notes
    if result.node and (option.file_or_dir or option.keyword or option.markexpr):
        result.notes.append("Paths, -k and -m were ignored: a node is judged on the whole configured suite.")
    print_result(console, result)
    if result.node and "hold-out" in result.reason and result.exit_code:
        console.print(f"For a person's eyes: {project.store.holdout_log}", markup=False, soft_wrap=True)
    if option.arbor_json:
        write_atomically(Path(option.arbor_json), as_json(result))
    write_reports(result, markdown=option.arbor_markdown, junit=junit, html=option.arbor_html)
    return result.exit_code


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _mode(config: pytest.Config) -> str:
    option = vars(config.option)
    modes = [name for name in (*_MODES, "arbor_holdout") if option[name] not in (None, False)]
    if len(modes) > 1:
        raise UsageError(f"{' and '.join(map(_flag, modes))} can't be used together.")
    mode = modes[0] if modes else ""
    for name, allowed in _NEEDS.items():
        if option[name] and mode not in allowed:
            raise UsageError(f"{_flag(name)} goes with {' or '.join(map(_flag, allowed))}.")
    if mode not in _MODES:
        raise UsageError(f"Say what to judge, with {', '.join(map(_flag, _MODES[:-1]))} or {_flag(_MODES[-1])}.")
    if option[mode] == "":
        raise UsageError(f"{_flag(mode)} was given an empty value. Is a variable unset?")
    if "" in (option["arbor_patch"], *(option["arbor_allow"] or ())):
        raise UsageError("--arbor-patch or --arbor-allow was given an empty value. Is a variable unset?")
    if option["arbor_budget"] is not None and not 0 < option["arbor_budget"] < float("inf"):
        raise UsageError("--arbor-budget must be a positive number of seconds.")
    if option["arbor_fail_over"] is not None and not 0 < option["arbor_fail_over"] < 1:
        raise UsageError("--arbor-fail-over must be a fraction between 0 and 1: 0.05 means 5%.")
    return mode


def _shard(text: str | None, arguments: list[str]) -> Shard | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text.strip())
    if not (match and 1 <= int(match[1]) <= int(match[2]) <= MOST_SHARDS):
        raise UsageError(f"--arbor-shard takes I/N, from 1/N to N/N with N up to {MOST_SHARDS}, not {text!r}.")
    return Shard(int(match[1]), int(match[2]), arguments=without_options(_FOR_ONE_JOB, arguments))


def _selected_paths(config: pytest.Config, folder: Path) -> list[tuple[Path, str]]:
    """Each file or folder on the command line, with the `::name` that follows it."""
    paths = []
    for argument in config.option.file_or_dir:
        path, separator, name = argument.partition("::")
        if not (folder / path).exists() and not config.option.arbor_patch:
            hint = ". Give a path, since --pyargs names installed code" if config.option.pyargs else ""
            raise UsageError(f"File or directory not found: {argument}{hint}")
        paths.append(((folder / path).resolve(), separator + name))
    return paths


def _selection(config: pytest.Config, project: Project, folder: Path, paths: list[tuple[Path, str]]) -> Selection:
    if not paths and folder != project.root:
        paths = [(folder, "")]
    for path, _ in paths:
        if not path.is_relative_to(project.top):
            raise UsageError(f"{path} is outside the repository at {project.top}.")
    return Selection(
        folder if folder.is_relative_to(project.top) else project.root,
        tuple(path.relative_to(project.top).as_posix() + name for path, name in paths),
        tuple(_other_arguments(_expanded(config.invocation_params.args, folder), config.option.file_or_dir)),
    )


def _expanded(arguments: Iterable[object], folder: Path) -> list[str]:
    """With each `@file` replaced by its lines, since a side may lack the file."""
    words = []
    for word in map(str, arguments):
        is_file = word.startswith("@") and (folder / word[1:]).is_file()
        words += _expanded(os.fsdecode((folder / word[1:]).read_bytes()).splitlines(), folder) if is_file else [word]
    return words


def _other_arguments(given: list[str], paths: list[str]) -> list[str]:
    """The command line without our options and the selected paths."""
    arguments: list[str] = []
    for before, argument in zip(["", *given], given, strict=False):
        name = argument.partition("=")[0]
        ours = name.startswith("--arbor") or name in _OURS_WITH_A_VALUE or before in _OURS_WITH_A_VALUE
        # In `--cov tests tests`, the first is the option's value.
        may_be_value = before.startswith("-") and "=" not in before and not before.startswith("--arbor")
        is_path = argument in paths and not (may_be_value and given.count(argument) > paths.count(argument))
        if not (ours or is_path or argument == "--"):
            arguments.append(argument)
    return arguments
