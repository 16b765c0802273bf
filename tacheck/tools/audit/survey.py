"""What all the searches of one audit have seen between them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tacheck.language.typecheck.conditions import logical
from tacheck.model import code as c
from tacheck.model.code import NOWHERE
from tacheck.model.network import Edge, Process
from tacheck.model.runs.named import named
from tacheck.model.runs.path import Outcome
from tacheck.model.types import BOOL
from tacheck.native.budget import Budget
from tacheck.verify.engines.protocol import Evidence, Fired
from tacheck.verify.portfolio.decide import decide
from tacheck.verify.portfolio.searcher import Prepared, Searcher
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.proof import by_the_way
from tacheck.verify.proof.by_the_way import NOTHING
from tacheck.verify.proof.terms import Conclusion, Proof, together
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import FALSE, TRUE, Question, notes_edges


class _Needless(Exception):
    """What has been seen by now answers the question."""


def at(process: Process, location: int) -> c.Expr:
    return c.At(NOWHERE, BOOL, c.Owner((process,)), location)


def joined(op: str, parts: list[c.Expr]) -> c.Expr:
    if len(parts) < 2:
        return parts[0] if parts else TRUE if op == "&&" else FALSE
    return logical(NOWHERE, op, parts)


class Survey:
    """An edge of a process is `fired` by some run, or has a conclusion on why it `never` is, or is still open."""

    def __init__(self, prepared: Prepared, options: Options, budget: Budget):
        self.prepared, self.options, self.budget = prepared, options, budget
        self.facts, self.network = prepared.facts, prepared.facts.network
        self.edges = [(process, edge) for process in self.network.processes for edge in process.template.edges]
        self.entering = {template: [list[Edge]() for _ in template.locations] for template in self.network.templates}
        for template, entering in self.entering.items():
            for edge in template.edges:
                entering[edge.target].append(edge)
        self.fired: Fired = set()
        self.never: dict[tuple[Process, Edge], Conclusion] = {}
        self.no_deadlock: Proof | None = None
        self.states = 0  # of the largest search

    def note_fired(self, fired: Fired) -> None:
        for edge in fired - self.fired:
            assert edge not in self.never or not self.never[edge].proof, "an edge that cannot be taken was taken"
            self.never.pop(edge, None)
        self.fired |= fired

    def is_settled(self) -> bool:
        proven = sum(conclusion.proof is not None for conclusion in self.never.values())
        return len(self.fired) + proven == len(self.edges)

    def reaches(self, process: Process, location: int) -> bool:
        entries = self.entering[process.template][location]
        return location == process.template.initial or any((process, edge) in self.fired for edge in entries)

    def never_reaches(self, process: Process, location: int) -> Conclusion | None:
        """None if it does, or may."""
        entries = [self.never.get((process, edge)) for edge in self.entering[process.template][location]]
        if location == process.template.initial or None in entries:
            return None
        return all_of([each for each in entries if each]) if entries else by_the_way.NO_WAY_IN

    # Asking

    def searcher(self, options: Options | None = None) -> Searcher:
        return Searcher(self.prepared, options or self.options, self.budget)

    def ask(
        self,
        question: Question,
        account: Account,
        *,
        unless: Callable[[], object] = lambda: False,
        searcher: Searcher | None = None,
    ) -> Task[Conclusion | None]:
        """None once `unless` is true. Raises LimitReached, and the RunError of a model that fails."""
        searcher = searcher or self.searcher()
        searcher.watch = partial(self._watch, unless)
        try:
            conclusion = None if unless() else (yield from decide(searcher, question, account))
        except _Needless:
            return None
        finally:
            self.states = max(self.states, searcher.states)
        if conclusion and conclusion.run and (error := conclusion.run.error):
            error.trace = named(searcher.network, conclusion.run)
            raise error
        return conclusion

    def _watch(self, unless: Callable[[], object], evidence: Evidence) -> bool:
        if notes_edges(evidence.spec.question) and by_the_way.fired_are_real(evidence):
            self.note_fired(evidence.seen.fired())
        if conclusion := by_the_way.no_other_edge(self.facts, evidence):
            for edge in set(self.edges) - evidence.seen.fired() - self.fired:
                if edge not in self.never or not self.never[edge].proof:
                    self.never[edge] = conclusion
        self.no_deadlock = self.no_deadlock or by_the_way.no_deadlock(self.facts, evidence)
        if evidence.outcome in (Outcome.PAUSED, Outcome.EXHAUSTED) and unless():
            raise _Needless
        # A relaxed search has taken some edge that a real one is yet to confirm.
        return not (evidence.spec.question is NOTHING and evidence.spec.is_relaxed and conclusion)

    def cover(self, account: Account) -> Task[None]:
        """Symmetry may only tell what some process does, and then another search tells which."""
        apart = replace(self.options, without=self.options.without | {"symmetry"})
        for options in (self.options, apart):
            conclusion = yield from self.ask(NOTHING, account, unless=self.is_settled, searcher=self.searcher(options))
            if conclusion and conclusion.doubt:
                self.never |= {edge: conclusion for edge, known in self.never.items() if not known.proof}
            if len(self.fired) + len(self.never) == len(self.edges):
                return


def all_of(conclusions: list[Conclusion]) -> Conclusion:
    doubt = next((each.doubt for each in conclusions if each.doubt), None)
    return Conclusion(None, together(each.proof for each in conclusions), doubt)
