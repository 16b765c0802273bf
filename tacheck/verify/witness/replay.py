"""Replays what the engine found on the interpreter. Nothing is shown to the user that has not passed through here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import assert_never

from tacheck.base.errors import RunError
from tacheck.model.interpreter.semantics import Moment, Semantics, State
from tacheck.model.interpreter.window import Time
from tacheck.model.network import Action
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.model.runs.prices import rate_at
from tacheck.model.runs.run import Changed, Fired, Run, Snapshot, Taken
from tacheck.verify.query.question import (
    FALSE,
    Lasso,
    Optimise,
    Question,
    Reach,
    TimeLock,
    Values,
    counts_cost,
    expressions_of,
    measure_of,
)
from tacheck.verify.witness.loops import Round

_CELLS_PER_STEP = 64  # on average, a run keeps no more of each state


class NotARun(AssertionError):
    """The interpreter rejects a path. Unless the path was only a guess, that is a bug in tacheck."""


class OpenLoop(NotARun):
    """The steps are possible, but the state after the loop is not like the one before it."""


def _merged(hops: Sequence[Hop]) -> Iterator[tuple[Time, Action]]:
    delay: Time = 0
    for hop in hops:
        delay += hop.delay
        if hop.action:
            yield delay, hop.action
            delay = 0
    if delay:
        yield delay, ()


def _expect(condition: object, what: str) -> None:
    if not condition:
        raise NotARun(f"the interpreter rejects a trace: {what}")


def replay(semantics: Semantics, path: Path, question: Question) -> Run:
    """Raises NotARun, unless the path is a run that answers the question, or one on which the model fails."""
    loop = None if path.loop is None else sum(bool(hop.action) for hop in path.hops[: path.loop])
    initial, steps = semantics.initial(), list[Taken]()
    onset = _Onset(question, loop) if isinstance(question, Lasso) else None
    end, lap, stay = semantics.at(initial), None, expressions_of(question).stay
    stretch = (len(initial.cells) + len(initial.clocks)) // _CELLS_PER_STEP
    for number, (delay, action) in enumerate(_merged(path.hops)):
        semantics.pulse()
        moment, lap = end, Round(end, stay) if number == loop else lap
        moment.compared = [] if lap else None
        _expect(moment.delays.admits(delay), f"step {number} cannot wait {delay}")
        taken = next((way for way in moment.transitions(action) if way.window.admits(delay)), None) if action else None
        if action and not taken:
            return _failing_early(semantics, Run(initial, steps), delay)
        end, clocks_set = moment.next(delay, taken), taken.clocks_set if taken else {}
        if lap:
            lap.note(moment, delay, clocks_set)
        if onset:
            onset.watch(number, moment, delay)
        state: Snapshot
        if stretch:
            before = steps[-1].state if number % stretch else moment
            assert not isinstance(before, State)
            state = Changed(before, end, taken.written if taken else (), (*moment.rates, *clocks_set))
        else:
            state = end.state
        steps.append(Taken(delay, taken and Fired(action, taken.channel, clocks_set), state))
    run = Run(initial, steps, path.ending, loop)
    if path.ending is Outcome.FAULT:
        return run._replace(error=_failure(end, question))
    match question:
        case Reach() | Optimise() | Values():
            _expect(end.holds(question.target), "it does not end in the target")
            return _without_needless_wait(semantics, run, question) if isinstance(question, Reach) else run
        case TimeLock():
            _expect_maximal(run, lap, end, divergent=False)
            return run
        case Lasso():
            assert onset
            _expect_maximal(run, lap, end, divergent=question.divergent)
            onset.watch(len(steps), end, None if path.ending is Outcome.WAITS else 0)
            return run._replace(onset=onset.found())
        case _:
            assert_never(question)


def _failing_early(semantics: Semantics, run: Run, delay: Time) -> Run:
    """The next step is not possible. That is right if a counter, which the search left out, fails in it."""
    _expect(semantics.network.counters, f"step {len(run.steps)} is not possible")
    state = semantics.at(run.final).after(delay)
    steps = [*run.steps, *[Taken(delay, None, state)] * (delay > 0)]
    return Run(run.initial, steps, Outcome.FAULT, error=_failure(semantics.at(state), Reach(FALSE)))


def _expect_maximal(run: Run, lap: Round | None, end: Moment, *, divergent: bool) -> None:
    if run.loop is not None:
        _expect(lap and run.steps[-1].transition, "its cycle does not end in an action")
        _expect(not divergent or any(step.delay for step in run.steps[run.loop :]), "no time passes in its cycle")
        if not (lap and lap.can_repeat(end, divergent=divergent)):
            raise OpenLoop("the interpreter rejects a trace: its cycle does not close")
    elif run.ending is Outcome.TRAPPED:
        _expect(not end.delays.is_endless, "it can wait for ever")
    elif run.ending is Outcome.WAITS:
        _expect(end.delays.is_endless, "it cannot wait for ever")
    else:
        _expect(not divergent, "time must not stop")
        _expect(not end.delays.is_endless and end.deadlocked().admits(0), "time does not stop")


def _without_needless_wait(semantics: Semantics, run: Run, question: Reach) -> Run:
    """Shortens the last delay. A search that counts time in tens finds `x > 5` at 10, but the user should see 6."""
    if not run.steps or run.steps[-1].transition:
        return run
    *steps, closing = run.steps
    moment = semantics.at(run._replace(steps=steps).final)
    points = [*moment.telling_delays(question.target, closing.delay), moment.deadlocked().first.at]
    for delay in sorted({int(point) + step for point in points if point < closing.delay for step in (0, 1)}):
        with suppress(RunError):
            if delay < closing.delay and moment.holds(question.target, delay):
                return run._replace(steps=[*steps, *[Taken(delay, None, moment.after(delay))] * (delay > 0)])
    return run


def _failure(end: Moment, question: Question) -> RunError:
    end.transitions()
    errors = [fault.error for fault in end.faults if fault.window.admits(0)]
    evaluator = end.evaluator()
    target, stay, item = expressions_of(question)
    for predicate in filter(None, (target, stay)):
        try:
            if end.holds(predicate) and item and item is measure_of(question):
                evaluator.value(item)
        except RunError as error:
            errors.append(error)
    if counts_cost(question):
        try:
            rate_at(end.semantics, end.cells)
        except RunError as error:
            errors.append(error)
    _expect(errors, "nothing fails at its end")
    return errors[0]


class _Onset:
    """Finds where the predicate of a liveness query holds for good: from the start, or from a leads-to's trigger."""

    def __init__(self, question: Lasso, loop: int | None):
        self._stay, self._trigger, self._loop = question.stay, question.trigger, loop
        self._step = None if self._trigger else 0
        self._error: RunError | None = None

    def watch(self, step: int, moment: Moment, until: Time | None) -> None:
        """Looks at the state after that many steps, through all its delays up to `until`; None is for ever."""
        predicates = filter(None, (self._stay, self._trigger))
        for delay in sorted({delay for predicate in predicates for delay in moment.telling_delays(predicate, until)}):
            try:
                if not moment.holds(self._stay, delay):
                    _expect(self._loop is None or step < self._loop, "its cycle leaves the states that it must stay in")
                    self._step = self._error = None
                    continue
            except RunError as error:  # which only matters in the stretch that lasts to the end
                self._error = error
            if self._trigger and self._step is None and (self._loop is None or step <= self._loop):
                with suppress(RunError):  # the search need not have evaluated the trigger here
                    self._step = step if moment.holds(self._trigger, delay) else None

    def found(self) -> int:
        if self._error:
            raise self._error
        _expect(self._step is not None, "it does not stay in the states that it must, from the start or from a trigger")
        return self._step or 0
