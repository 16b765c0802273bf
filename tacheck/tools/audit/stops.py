"""The states in which time stops, and those in which nothing can move."""

from __future__ import annotations

from random import Random

from tacheck.language.typecheck.conditions import negate
from tacheck.model import code as c
from tacheck.model.interpreter.semantics import Moment, Semantics
from tacheck.model.network import Process
from tacheck.model.runs.named import named
from tacheck.model.runs.path import Outcome
from tacheck.model.runs.run import Run, Taken
from tacheck.tools.audit.findings import Finding, FindingKind, finding
from tacheck.tools.audit.survey import Survey, at, joined
from tacheck.tools.audit.words import listed
from tacheck.verify.explain.blocked import blocked_edges
from tacheck.verify.explain.endings import deadlock
from tacheck.verify.explain.holds import Hold, holds, when_time_stops
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.proof.by_the_way import DEADLOCK
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import TimeLock
from tacheck.verify.result import Blocked

_LONGEST_LOOP, _FINEST = 60, 10**6  # steps; and the denominator of a delay, which may be squared in each


def _onward(semantics: Semantics, run: Run) -> tuple[Run, list[Moment]]:
    """From a time-lock on to a dead end, or once round a loop. With the moments of that end."""
    steps, moments, random = list(run.steps), [semantics.at(run.final)], Random(0)
    while len(moments) <= _LONGEST_LOOP and (not steps or steps[-1].delay.denominator < _FINEST or len(moments) == 1):
        semantics.pulse()
        moment = moments[-1]
        if not (transitions := moment.transitions()):
            return run._replace(steps=steps, ending=Outcome.STOPS), [moment]
        soonest = min(transition.window.first for transition in transitions)
        transition = random.choice([each for each in transitions if each.window.first == soonest])
        delay = transition.window.earliest()
        state = moment.after(delay, transition)
        steps.append(Taken(delay, transition, state))
        for index, earlier in enumerate(moments):
            if earlier.state == state:
                return run._replace(steps=steps, loop=len(run.steps) + index), moments[index:]
        moments.append(semantics.at(state))
    return run, moments


class Stops:
    """Each location that stops time is reported once, and then left out of the search; so is a model's end."""

    def __init__(self, survey: Survey):
        self._survey, self._network = survey, survey.network
        self._semantics = Semantics(survey.network, survey.budget.check_time)
        self.time_locks: list[Finding] = []
        self.deadlocks: dict[str, Finding] = {}  # by the kind of their explanation

    def _elsewhere(self, hold: Hold) -> list[c.Expr]:
        name = hold.process.template.name
        return [negate(at(each, hold.number)) for each in self._network.processes if each.template.name == name]

    def _finding(
        self, kind: FindingKind, places: list[Hold], message: str, found: Conclusion, blocked: tuple[Blocked, ...]
    ) -> Finding:
        assert found.run
        first, trace = places[0], named(self._network, found.run)
        instances = dict.fromkeys(each.process.name for each in places if each.subject == first.subject)
        span = first.process.template.locations[first.number].span
        return finding(kind, first.subject, span, message, found, instances, trace, blocked)

    def seek_time_locks(self, account: Account) -> Task[str | None]:
        """Gives the doubt that there is no other."""
        elsewhere: list[c.Expr] = []
        while True:
            question = TimeLock(joined("&&", elsewhere))
            conclusion = yield from self._survey.ask(question, account)
            assert conclusion
            if not conclusion.run:
                return conclusion.doubt
            run, moments = _onward(self._semantics, conclusion.run)
            lasting = [hold for hold in holds(moments[0]) if all(hold in holds(moment) for moment in moments[1:])]
            places = lasting or list(holds(moments[0]))
            blocked = tuple(blocked_edges(moments[0], [places[0].process]))
            message = self._time_lock(run, moments, places[0], is_lasting=bool(lasting))
            self.time_locks.append(self._finding("timelock", places, message, conclusion._replace(run=run), blocked))
            elsewhere += self._elsewhere(places[0])

    def _time_lock(self, run: Run, moments: list[Moment], hold: Hold, *, is_lasting: bool) -> str:
        if run.ending is Outcome.STOPS:
            return f"Time stops {when_time_stops(moments[0], run.duration)}: {hold}, and no edge can be taken."
        cause = f"{hold}, and no edge that can still be taken lifts that"
        cause = cause if is_lasting else f"{hold}, and wherever the edges lead, something holds time back"
        if all(moment.delays.last.at == 0 for moment in moments):
            return f"Time stops at {run.duration}: {cause}. Edges go on firing for ever, in no time (a Zeno loop)."
        return f"Time cannot grow without bound: {cause}. Edges go on firing, with ever less time left (a Zeno loop)."

    def seek_deadlocks(self, account: Account) -> Task[str | None]:
        """One in which the model is stuck ends the search. Gives the doubt that there is none."""
        parts = [DEADLOCK.target]
        while True:
            question = DEADLOCK.but(target=joined("&&", parts))
            conclusion = yield from self._survey.ask(question, account, unless=lambda: self._survey.no_deadlock)
            if not conclusion or not conclusion.run:
                return conclusion.doubt if conclusion else None
            end = self._semantics.at(conclusion.run.final)
            explanation = deadlock(end, conclusion.run.duration)
            cells, stopping = end.state.cells, list(holds(end))
            places = [Hold(process, cells[process.slot], "") for process in self._network.processes]
            waiting = [place for place in places if place.process.template.leaving[place.number]]
            if stopping:
                kind, message, blocked = "time stopped", explanation.message, explanation.blocked
                parts += self._elsewhere(stopping[0])
            elif waiting:
                done = [place.process.name for place in places if place not in waiting]
                also = f" Only {listed(done)} {'has' if len(done) == 1 else 'have'} finished." if done else ""
                kind, message = "stuck", f"The model gets stuck. {explanation.message}{also}"
                blocked = tuple(edge for edge in explanation.blocked if edge.to)
            else:
                message = "Every process has finished, in a location that no edge leaves. That may well be meant."
                kind, blocked = "finished", ()
                parts.append(negate(self._finished()))
            found = self._finding("deadlock", stopping or waiting or places, message, conclusion, blocked)
            self.deadlocks.setdefault(kind, found)
            if kind == "stuck":
                return None

    def _finished(self) -> c.Expr:
        def at_an_end(process: Process) -> c.Expr:
            ends = (index for index, edges in enumerate(process.template.leaving) if not edges)
            return joined("||", [at(process, index) for index in ends])

        return joined("&&", list(map(at_an_end, self._network.processes)))
