"""What pytest's `--arbor` options do."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

import msgspec
import pytest

from ..errors import UsageError
from ..files import write_atomically
from ..judge.change import judge_change
from ..judge.change_policy import ChangePolicy, is_regression
from ..judge.node import evaluate_node, take_baseline
from ..judge.pipeline import HOLDOUT_LOG
from ..judge.request import Options
from ..measure.harness import Selection
from ..report.markdown import render_markdown
from ..report.progress import progress_display
from ..report.terminal import make_console, print_result
from ..result import Result
from ..workspace.project import Project
from .exits import guarded

_MODES = ("arbor", "arbor_gate", "arbor_baseline", "arbor_evaluate")
# An option, and the modes that it goes with.
_NEEDS = {
    "arbor_patch": ("arbor_gate",),
    "arbor_allow": ("arbor", "arbor_gate"),
    "arbor_require_gain": ("arbor", "arbor_gate"),
}
_OURS_WITH_A_VALUE = (
    *(f"--arbor-{name}" for name in ("gate", "patch", "allow", "evaluate", "json", "markdown", "tree", "budget")),
    "--junitxml",
    "--junit-xml",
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
    for report in filter(None, (option.arbor_json, option.arbor_markdown, getattr(option, "xmlpath", None))):
        if Path(report).resolve() == project.tree_path.resolve():
            raise UsageError(f"The result would overwrite the tree, {report}. Did you mean --arbor-tree?")
    with progress_display(console) as on_progress:
        options = Options(option.arbor_budget, on_progress, config.hook)
        if mode == "arbor_baseline":
            result = take_baseline(project, options)
        elif mode == "arbor_evaluate":
            result = evaluate_node(project, option.arbor_evaluate, options)
        else:
            policy = ChangePolicy(option.arbor_gate, tuple(option.arbor_allow or ()), option.arbor_require_gain)
            patch = Path(option.arbor_patch) if option.arbor_patch else None
            result = judge_change(project, policy, _selection(config, project, folder, paths), patch, options)
            result.next_command = _next_command(config, result)
    result.notes += notes
    if result.node and (option.file_or_dir or option.keyword or option.markexpr):
        result.notes.append("Paths, -k and -m were ignored: a node is judged on the whole configured suite.")
    print_result(console, result)
    if result.node and "hold-out" in result.reason and result.exit_code:
        console.print(f"For a person's eyes: {project.state_dir / HOLDOUT_LOG}", markup=False, soft_wrap=True)
    _write_reports(config, result)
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
    return mode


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


def _next_command(config: pytest.Config, result: Result) -> str:
    again = ["pytest", *map(str, config.invocation_params.args)]
    if result.verdict == "inconclusive":
        return shlex.join([*again, f"--arbor-budget={max(60, round(result.seconds * 3, -1)):.0f}"])
    worse = list(filter(is_regression, result.comparisons))
    if result.verdict == "regressed" and worse:
        worst = max(worse, key=lambda row: row.estimated_cost).benchmark
        return f"{shlex.join([*again, f'--arbor-allow={worst[:200]}'])}  # if the cost is deliberate"
    return ""


def _write_reports(config: pytest.Config, result: Result) -> None:
    option = config.option
    if option.arbor_json:
        write_atomically(Path(option.arbor_json), msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    if option.arbor_markdown:
        write_atomically(Path(option.arbor_markdown), render_markdown(result).encode(errors="replace"))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8", errors="replace") as file:
            file.write(f"{render_markdown(result)}\n")
    if junit := getattr(option, "xmlpath", None):
        from ..report.junit import render_junit

        write_atomically(Path(junit), render_junit(result))
