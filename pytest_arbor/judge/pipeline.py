"""The one way to a verdict: prepare, pass the gates, measure and decide. A policy says what to ask."""

import contextlib
import os
import platform
import random
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import metadata

from ..errors import MachineFault
from ..measure.cores import Cores
from ..measure.evidence import BASE, CANDIDATE, WIRED, Evidence
from ..measure.harness import Harness, Selection, open_harness
from ..measure.machine import has_cpu_clock
from ..measure.outside_use import refuse_outside_use
from ..measure.profiles import Profiles
from ..measure.provenance import prove_origins, shared_modules
from ..measure.runner import ProcessRunner
from ..measure.sampler import Sampler
from ..result import THROUGHPUT, Result, exit_code_of
from ..settings import Settings
from ..tree.model import ROOT
from ..workspace.project import Project
from . import protection
from .benchmark_files import BenchmarkFiles
from .gates import GateKeeper
from .request import Options
from .scopes import require_named_tests
from .verdict import Decided, Facts, Policy, Review
from .versions import Versions

MAX_LOG_BYTES = 4 << 20


@dataclass(frozen=True)
class Case:
    project: Project
    policy: Policy
    # Git's tree for the base, for the candidate if there is one, and for any other version that it is to meet.
    trees: Mapping[str, str]
    settings: Settings
    selection: Selection
    # Files of the checkout that every side gets.
    borrowed: list[str] = field(default_factory=list)
    runs_unit_tests: bool = True
    # Among commits, these are tried first, and then the candidate's. A gate starts with the base's.
    newest: BenchmarkFiles | None = None
    # The ids of the only benchmarks to measure, if there are any.
    only: frozenset[str] = frozenset()
    # The base's interpreter and the candidate's, in place of ours.
    pythons: tuple[str, ...] = ()


def judge(case: Case, result: Result, options: Options, cores: Cores) -> Result:
    """`result` says what is being judged. Returns it complete."""
    pipeline, started = None, cores.clock()
    result.measured_alone = CANDIDATE not in case.trees
    try:
        with open_harness(case.project, case.settings, case.selection, options.on_progress, cores) as harness:
            harness.borrowed = case.borrowed
            pipeline = _Pipeline(case, harness, result, options)
            try:
                decision = pipeline.decide()
            except Decided as early:
                decision = early
            result = pipeline.result
            if decision.verdict not in ("failed", "invalid", "inconclusive"):
                with contextlib.suppress(MachineFault, OSError):  # The verdict stands without its profile.
                    pipeline.profile(with_hot_spots=decision.verdict != "unchanged" or result.measured_alone)
    except (MachineFault, OSError) as fault:
        decision = Decided("inconclusive", f"the machine failed: {fault}")
    if decision.secret:
        _log(case.project, f"{result.node or 'harvest'}: {decision.reason}\n{decision.secret}")
    result.seconds = cores.clock() - started
    return conclude(result, decision, gain_required=case.policy.gain_required)


class _Pipeline:
    def __init__(self, case: Case, harness: Harness, result: Result, options: Options) -> None:
        self._policy, self._harness, self._options = case.policy, harness, options
        self._runs_unit_tests, self._only = case.runs_unit_tests, case.only
        self.result = result
        self._versions = Versions(
            harness, case.trees, result, sealed=case.policy.protects_tests, newest=case.newest, pythons=case.pythons
        )
        self._gates = GateKeeper(harness, self._versions, result, protects_tests=case.policy.protects_tests)
        self._runner = ProcessRunner(harness, self._versions.side)
        self._sampler = Sampler(self._runner, options.budget or case.settings.budget, random.Random())
        self._review: Review | None = None
        self._holdout_tests_ran = False
        self._blocks_checked = 0

    def decide(self) -> Decided:
        self._gates.pass_unit(run_tests=self._runs_unit_tests)
        self._pass_added_gates()
        while not (review := Review(self._facts(), self._policy)).decision:
            if review.wants_holdout_tests:
                self._pass_holdout_tests(review)
                continue
            tests = self._gates.base_tests + self._gates.candidate_tests + self._versions.later_benchmarks
            require_named_tests(self._harness, tests)
            self._sampler.pursue(review.questions)
            if any(block.plan.observed for block in self._sampler.evidence.blocks[self._blocks_checked :]):
                self._check_evidence()  # Before the budget is spent on sides that may not be running their own code.
        self._check_evidence()
        self._review, self.result = review, review.result
        was_stopped = any(map(review.is_over_budget, review.facts.benchmarks))
        self.result.budget_ended = was_stopped or bool(self._sampler.closed)
        return review.decision

    def profile(self, *, with_hot_spots: bool) -> None:
        if review := self._review:
            profiles = Profiles(self._harness, self._runner, review.analysis)
            self.result.profiles, hot_spots = profiles.take(review.changes, review.times if with_hot_spots else [])
            node = self.result.node
            names = {BASE: ROOT if node else "base", CANDIDATE: node or "candidate"}
            for profile in self.result.profiles:
                old, new = next(c.pair for c in review.changes if c.benchmarks[0].test.id == profile.benchmark)
                profile.versions = names.get(old, old), names.get(new, new)
            self.result.hot_spots = hot_spots if self._policy.protects_tests else []

    def _pass_holdout_tests(self, review: Review) -> None:
        """Should they fail, the result still shows what has been measured."""
        before = self.result
        try:
            self._gates.pass_holdout()
        except Decided:
            review.result.gates, review.result.test_seconds = before.gates, before.test_seconds
            self._review, self.result = review, review.result
            raise
        self._holdout_tests_ran = True

    def _pass_added_gates(self) -> None:
        base, candidate = self._versions.base, self._versions.candidate
        is_baseline = self._policy.protects_tests and base is candidate
        if self._options.hooks and not is_baseline:
            for reason in self._options.hooks.pytest_arbor_gate(
                base=base.root, candidate=candidate.root, node=self.result.node
            ):
                raise Decided("failed", f"an added gate refused it: {reason}")

    def _facts(self) -> Facts:
        versions, gates, candidate = self._versions, self._gates, self._versions.candidate
        found = versions.benchmarks(gates.base_tests, gates.candidate_tests, self._sampler.evidence)
        benchmarks = (each for each in found if not self._only or each.test.id in self._only)
        return Facts(
            self._harness.settings,
            self.result,
            tuple(each for each in benchmarks if self._holdout_tests_ran or not each.test.holdout),
            self._sampler.evidence,
            self._sampler.closed,
            self._holdout_tests_ran,
            frozenset((*candidate.files, *candidate.carried)),
            frozenset(versions.edited_tests),
            tuple(versions.changed_sources),
            frozenset(shared_modules(candidate, candidate.carried)),
            None if self._policy.measures_all else versions.edits(),
        )

    def _check_evidence(self) -> None:
        harness, versions = self._harness, self._versions
        new = Evidence(self._sampler.evidence.blocks[self._blocks_checked :])
        self._blocks_checked += len(new.blocks)
        if not new.blocks:
            return
        both = [versions.base, versions.candidate]
        audits = {side: list(new.audits(name)) for name, side in versions.sides.items()}
        audits[versions.candidate] += new.audits(WIRED)
        prove_origins(harness.project, both, audits)
        if self._policy.protects_tests and CANDIDATE in versions.sides:
            protection.refuse_meddling(harness, versions, self._gates.base_tests, new)
        found = (
            (b, block.observed(b, name)) for block in new.blocks for b in block.readings for name in block.plan.versions
        )
        refuse_outside_use(harness.project, both, [(each.test.id, observed) for each, observed in found if observed])


def conclude(result: Result, decision: Decided, *, gain_required: bool) -> Result:
    result.verdict, result.reason, result.details = decision.verdict, decision.reason, decision.details
    result.exit_code = exit_code_of(decision.verdict, gain_required=gain_required)
    costs = [row.worst_cost for row in result.comparisons if row.metric == THROUGHPUT]
    result.largest_possible_slowdown = max(0.0, max(costs) - 1) if costs and not result.measured_alone else None
    result.machine = {
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        "system": f"{platform.system()} {platform.machine()}",
        "cores": str(os.cpu_count()),
        "clock": "CPU" if has_cpu_clock() else "wall",
        "pytest-arbor": metadata.version("pytest-arbor"),
    }
    return result


def announce(result: Result, options: Options) -> None:
    if options.hooks:
        options.hooks.pytest_arbor_verdict(result=result)


def _log(project: Project, text: str) -> None:
    path = project.store.holdout_log
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
        path.replace(path.with_suffix(".old"))
    with path.open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"== {time.strftime('%Y-%m-%d %H:%M:%S')} {text}\n\n")
