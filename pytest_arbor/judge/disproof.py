"""A node whose new test passes on the base and fails on its parent has proved that parent wrong."""

from collections.abc import Iterable

from ..errors import UsageError
from ..measure.cores import Cores
from ..result import Gates, Result
from ..tree.model import ROOT, Node, Tree
from ..workspace.patches import NodeVersions, base_commit
from ..workspace.project import Project
from ..workspace.protected import foresee_offence, own_test_modules
from ..workspace.versions import differences, with_paths_from
from .cases import run_unit_tests
from .pipeline import conclude
from .request import Options
from .scopes import FailingBase
from .verdict import Decided


class Disproofs:
    """A *witness* is a node that adds tests. They are laid over the base and over a suspect, and run on both.

    Where they give no answer, `Decided` is raised.
    """

    def __init__(self, project: Project, tree: Tree, options: Options, cores: Cores) -> None:
        self._project, self._tree, self._options, self._cores = project, tree, options, cores
        self._versions = NodeVersions(project, tree)

    def made_by(self, witness: Node) -> list[Result]:
        """A `failed` result for its parent, and for each other standing node that has the same fault."""
        tree, parent = self._tree, self._tree.nodes[str(witness.parent)]
        # The tests that a merge brings were written for other code, and may only pin down how that works inside.
        if witness.sources or not (parent.parent and parent.is_standing and self._new_tests(witness)):
            return []
        if foresee_offence(self._project, self._versions.of(tree.nodes[ROOT]), self._versions.of(witness)):
            return []
        if not (found := self._failing([parent], witness)):
            return []
        # The fault may be older than the parent, and may have been passed on from there.
        line = tree.lineage([parent])
        found += self._failing((each for each in line.values() if each is not parent), witness)
        heirs = tree.holders(tree.nodes[str(each.node)] for each in found).values()
        return found + self._failing((each for each in heirs if each.id not in line and each is not witness), witness)

    def held_against(self, node: Node) -> Decided | None:
        """A node that holds disproved work must pass the tests that disproved it. Pruning a witness withdraws them."""
        names = {each.disproved_by for each in self._tree.lineage([node]).values()} - {node.id}
        for witness in map(self._tree.node, sorted(filter(None, names))):
            try:
                if witness.cut != "by_hand" and (refusal := self._test(node, witness)):
                    return refusal
            except UsageError as error:
                raise UsageError(
                    f"{node.id} must pass the tests that {witness.id} added, unless you prune that node. {error}"
                ) from None
        return None

    def _failing(self, suspects: Iterable[Node], witness: Node) -> list[Result]:
        commit, found = base_commit(self._project, self._tree), []
        for node in (each for each in suspects if each.parent and each.is_standing):
            try:
                refusal = self._test(node, witness)
            except UsageError:  # Its patch is not at hand, so it can't be harvested or built on either.
                continue
            if refusal:
                version = self._versions.of(node)
                result = Result(node=node.id, base_commit=commit, candidate_tree=version, gates=Gates("failed"))
                found.append(conclude(result, refusal, gain_required=True))
        return found

    def _new_tests(self, witness: Node) -> list[str]:
        parent = self._versions.of(self._tree.nodes[str(witness.parent)])
        changes = differences(self._project.top, parent, self._versions.of(witness))
        return own_test_modules(self._project, parent, [each.path for each in changes if each.new])

    def _test(self, suspect: Node, witness: Node) -> Decided | None:
        project, paths = self._project, self._new_tests(witness)
        if not paths:
            return None
        base, code = (
            with_paths_from(project.top, self._versions.of(each), self._versions.of(witness), paths.__contains__)
            for each in (self._tree.nodes[ROOT], suspect)
        )
        try:
            commit = base_commit(project, self._tree)
            result = run_unit_tests(project, commit, (base, code), self._options, self._cores, paths)
        except FailingBase:  # Such a test asks for something new, and proves nothing.
            return None
        if result.verdict == "inconclusive":
            raise Decided(
                "inconclusive", f"the new tests of {witness.id} gave no answer on {suspect.id}. {result.reason}"
            )
        if result.verdict != "failed":
            return None
        return Decided(
            "failed", f"a test that {witness.id} added passes on the base, but {result.reason}", result.details
        )
