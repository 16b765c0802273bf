"""What the searches for one query share, and how the path of a search becomes a run."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from tacheck.analysis.bounds import Learned
from tacheck.analysis.soundness import Doubt, Soundness
from tacheck.analysis.usage import Usage
from tacheck.engines.budget import Budget
from tacheck.engines.native.program import Predicates, Program
from tacheck.engines.states.search import Best, Outcome, Path, Search, Walks
from tacheck.network.model import Network
from tacheck.query.options import Options
from tacheck.query.spec import Aim, Clocks, Plan, Question
from tacheck.reference.semantics import Semantics
from tacheck.trace.run import NotARun, Run, loop_after_action, replay
from tacheck.trace.timing import Gap, Impossible, Timing

_CLOSE = 10  # a run to a bound that is not attained ends within a tenth of a time unit of it, where it can


class Compiled:
    """A network, ready to be searched. `explored` is its last large exhaustive search, kept for the next query."""

    def __init__(self, network: Network):
        self.soundness = Soundness(Usage(network))
        self.program = Program(network)
        self.explored: Search | None = None


class Finding(NamedTuple):
    """The answer to a question. Without a `run` there is none. `doubt` is about that absence, or about `best`."""

    run: Run | None
    doubt: Doubt | None = None
    best: Best | None = None
    unbounded: bool = False
    saw_time_stop: bool = False
    needs_fractions: bool = False  # whole delays give another answer


class Inquiry:
    def __init__(self, compiled: Compiled, options: Options, budget: Budget, network: Network | None = None):
        """`network` is the compiled one as a query sees it, which may keep more of its meta variables."""
        self.compiled, self.options, self.budget = compiled, options, budget
        self.soundness, self.network = compiled.soundness, network or compiled.program.network
        self.semantics = Semantics(self.network, budget.check_time)
        self.learned = Learned()
        self.searches: list[Search] = []
        self._most_states = 0
        self._predicates: dict[Question, Predicates] = {}

    def predicates(self, question: Question) -> Predicates:
        if question not in self._predicates:
            self._predicates[question] = self.compiled.program.predicates(question)
        return self._predicates[question]

    def search(self, plan: Plan) -> Search:
        parts = self.compiled.program, self.predicates(plan.question), self.soundness
        self.searches.append(Search(*parts, plan, self.learned, self.budget, newest_first=self.options.order == "dfs"))
        return self.searches[-1]

    def walks(self, question: Question) -> Walks:
        plan = Plan(question, dominance=False)
        return Walks(self.compiled.program, self.predicates(question), self.soundness, plan, self.learned, self.budget)

    def finish(self, search: Search) -> None:
        self._most_states = self.states
        self.searches.remove(search)
        if search is not self.compiled.explored:
            search.close()

    def finish_all(self) -> None:
        for search in self.searches.copy():
            self.finish(search)

    @property
    def states(self) -> int:
        """Of the largest search."""
        return max([self._most_states, *(search.stored for search in self.searches)])

    def most_varied(self) -> list[tuple[str, int]]:
        """The clocks and variables with the most values in a sample of the largest search under way."""
        if not self.searches:
            return []
        search = max(self.searches, key=lambda search: search.stored)
        network, seen = self.network, set[tuple[str, object]]()
        for node in search.nodes(max(50, min(4000, 400_000 // (len(network.slots) + 10 * len(network.clocks))))):
            cells, clocks = search.state(node)
            seen.update(
                (slot.name, value) for slot, value in zip(network.slots, cells, strict=True) if not slot.is_location
            )
            seen.update((network.clocks[x], value // 1) for x, value in clocks.items() if x < len(network.clocks))
        counts = Counter(name for name, _ in seen)
        return sorted((pair for pair in counts.items() if pair[1] > 1), key=lambda pair: (-pair[1], pair[0]))[:3]

    def run_of(self, search: Search | Walks, best: Best | None = None) -> Run:
        """Raises Impossible if the search was relaxed and its path is no real run."""
        plan, path = search.plan, loop_after_action(search.path())
        question = plan.question
        if path.loop is not None and search.forgotten - self.network.forgotten:
            path = _once_more(path, self.semantics)
        if plan.clocks is Clocks.INTEGER and not plan.ignored:
            return replay(self.semantics, path, question)
        timing = Timing(self.semantics, path)
        finest = _CLOSE if best and not best.attained and question.aim is Aim.TIME else 1
        by = None
        if best and question.aim is Aim.TIME:
            by = Gap(timing.last, 0, best.value + (not best.attained), strict=not best.attained)
        if path.ending is Outcome.FOUND and question.target and not question.measures_a_clock:
            # The guards alone allow simpler delays than the regions that the search happened to pass.
            try:
                return replay(self.semantics, timing.reaching(question.target, by=by, finest=finest), question)
            except NotARun:  # a priority forbids it, or a broadcast has another receiver at those times
                if plan.is_relaxed:
                    raise Impossible(()) from None
            except Impossible:
                if plan.is_relaxed:
                    raise
        if plan.is_relaxed:
            timing.solve([])
            raise Impossible(bound.node for offer in timing.end.offers for bound in offer.bounds)
        return replay(self.semantics, timing.solve(timing.region_gaps, finest), question)


def _once_more(path: Path, semantics: Semantics) -> Path:
    """What the search forgot may have other values before a cycle than after it, but not the second time round."""
    cells = [semantics.initial().cells]
    for hop in path.hops:
        cells.append(semantics.update(cells[-1], hop.action)[0])
    if cells[path.loop or 0] == cells[-1]:
        return path
    return path._replace(hops=[*path.hops, *path.hops[path.loop :]], loop=len(path.hops))
