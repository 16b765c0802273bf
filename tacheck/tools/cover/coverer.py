"""An audit's survey tells which edges can be taken. Walks and searches then find runs that take them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from tacheck.base.errors import Remark, RunError
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.runs.named import Trace, named
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.model.runs.run import Run, Taken
from tacheck.native.budget import Budget, LimitReached
from tacheck.tools.audit.survey import Survey
from tacheck.tools.batch import Listener, Verifier, budget_for
from tacheck.tools.cover.marks import Marked, Taking
from tacheck.tools.cover.walks import Walker
from tacheck.verify import tuning
from tacheck.verify.portfolio.decide import decide
from tacheck.verify.portfolio.searcher import Searcher
from tacheck.verify.portfolio.turns import Account, finish, up_to_a_limit
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import FALSE, TRUE, Reach
from tacheck.verify.witness.replay import replay


@dataclass(frozen=True)
class Untaken:
    """An edge of one process, as in "P(1): a -> b". If no run can take it, `proof` says why."""

    subject: str
    line: int
    proof: str | None = None


@dataclass(frozen=True)
class Cover:
    """Of the `edges`, the `traces` take those `covered`. The rest are `unreachable`, or `unknown` for a `reason`."""

    edges: int
    covered: int = 0
    unreachable: tuple[Untaken, ...] = ()
    unknown: tuple[Untaken, ...] = ()
    traces: tuple[Trace, ...] = ()
    reason: str | None = None
    seconds: float = 0.0
    warnings: tuple[Remark, ...] = ()
    error: RunError | None = None
    _runs: tuple[Run, ...] = field(default=(), repr=False, compare=False)

    @property
    def complete(self) -> bool:
        return not self.unknown and not self.error

    def __getstate__(self) -> dict[str, object]:
        """Without the runs, which refer to the whole model."""
        return {**vars(self), "_runs": ()}


def cover(verifier: Verifier, options: Options, progress: Listener | None = None) -> Cover:
    """At a limit, or if the model fails, it has the runs that were found by then."""
    coverer = _Coverer(verifier, options, budget := budget_for(verifier.system.network, options, progress))
    try:
        return coverer.result(budget.supervise(coverer.run))
    except (LimitReached, MemoryError) as limit:
        return coverer.result(str(limit) or "memory ran out")
    except RunError as error:
        return coverer.result("the model failed", error)


class _Coverer:
    def __init__(self, verifier: Verifier, options: Options, budget: Budget):
        self._verifier, self._options, self._budget = verifier, options, budget
        self._network = network = verifier.system.network
        self._semantics = Semantics(network, budget.check_time)
        self._edges = [(process, edge) for process in network.processes for edge in process.template.edges]
        self._runs: list[Run] = []
        self._covered: set[Taking] = set()
        self._survey: Survey | None = None
        self._marked: Marked | None = None

    def run(self) -> str:
        """Gives the reason for any edge that is left. Runs are sought between the survey's turns: it may never end."""
        self._survey = survey = Survey(self._verifier.prepared, self._options, self._budget)
        walker, account = Walker(survey.facts, self._semantics), Account(granted=tuning.AUDIT_TURNS[0])
        with closing(up_to_a_limit(survey.cover, self._budget, account)) as task:
            while True:
                try:
                    next(task)
                except StopIteration as done:
                    self._take_fired(survey, walker)
                    doubts = (conclusion.doubt for conclusion in survey.never.values() if conclusion.doubt)
                    return str(done.value or next(doubts, "not every edge could be decided"))
                self._take_fired(survey, walker)
                if survey.is_settled():
                    return ""
                account.granted = 4 * max(account.granted, account.spent)

    def _left(self, survey: Survey) -> list[Taking]:
        never = {edge for edge, conclusion in survey.never.items() if conclusion.proof}
        return [edge for edge in self._edges if edge not in self._covered and edge not in never]

    def _take_fired(self, survey: Survey, walker: Walker) -> None:
        while known := [edge for edge in self._left(survey) if edge in survey.fired]:
            self._budget.note = f"{len(self._covered):,} of {len(self._edges):,} edges covered"
            wanted = set(self._left(survey))
            hops = walker.lengthened([], wanted) or walker.lengthened(self._way_to(survey, known), wanted)
            run = replay(self._semantics, Path(hops, Outcome.FOUND, 1), Reach(TRUE))
            self._runs.append(run)
            self._covered.update(_taken(run.steps))
            survey.note_fired(self._covered)

    def _way_to(self, survey: Survey, edges: Sequence[Taking]) -> list[Hop]:
        self._marked = marked = self._marked or Marked(self._network, self._left(survey))
        searcher = Searcher(marked.prepared, self._options, self._budget)
        conclusion = finish(decide(searcher, marked.question(edges), Account()))
        if not conclusion.run:
            assert not conclusion.proof, "an edge that was taken cannot be taken"
            raise LimitReached(conclusion.doubt)
        hops = list(marked.hops(conclusion.run))
        if error := conclusion.run.error:
            error.trace = named(self._network, replay(self._semantics, Path(hops, Outcome.FAULT, 1), Reach(FALSE)))
            raise error
        return hops

    def result(self, reason: str, error: RunError | None = None) -> Cover:
        never = self._survey.never if self._survey else {}
        untaken = []
        for process, edge in (edge for edge in self._edges if edge not in self._covered):
            source, target = (process.template.locations[at].name for at in (edge.source, edge.target))
            proof = never[process, edge].proof if (process, edge) in never else None
            untaken.append(Untaken(f"{process.name}: {source} -> {target}", edge.span.line, proof and str(proof)))
        unknown, runs = tuple(edge for edge in untaken if not edge.proof), _needed(self._runs)
        return Cover(
            len(self._edges),
            len(self._covered),
            tuple(edge for edge in untaken if edge.proof),
            unknown,
            tuple(named(self._network, run) for run in runs),
            reason if unknown or error else None,
            round(self._budget.seconds, 3),
            tuple(self._network.overflows.news()),
            error,
            tuple(runs),
        )


def _taken(steps: Iterable[Taken]) -> list[Taking]:
    return [move[:2] for step in steps if step.transition for move in step.transition.action]


def _needed(runs: Sequence[Run]) -> list[Run]:
    """Each without its last steps that take only what others do. The short ones are the first to go."""
    counts, kept = Counter(edge for run in runs for edge in _taken(run.steps)), dict[int, Run]()
    for number, run in sorted(enumerate(runs), key=lambda pair: len(pair[1].steps)):
        steps = list(run.steps)
        while steps and all(counts[edge] > 1 for edge in _taken(steps[-1:])):
            counts.subtract(_taken([steps.pop()]))
        if steps:
            kept[number] = run._replace(steps=steps)
    return [kept[number] for number in sorted(kept)]
