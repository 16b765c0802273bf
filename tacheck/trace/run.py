"""Replays what the engine found on the interpreter. Nothing is shown to the user that has not passed through here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from tacheck.engines.protocol import Hop, Outcome, Path
from tacheck.errors import RunError
from tacheck.network.model import Action
from tacheck.query.question import Question
from tacheck.reference.semantics import Moment, Semantics, State, Transition
from tacheck.reference.window import Time, tidy


class NotARun(AssertionError):
    """The interpreter rejects a path. Unless the path was only a guess, that is a bug in tacheck."""


class Taken(NamedTuple):
    delay: Time
    transition: Transition | None
    state: State


class Run(NamedTuple):
    """`onset` is the number of steps before a liveness query's predicate starts to hold for good."""

    initial: State
    steps: Sequence[Taken]
    ending: Outcome = Outcome.FOUND
    loop: int | None = None
    onset: int = 0
    error: RunError | None = None

    @property
    def final(self) -> State:
        return self.steps[-1].state if self.steps else self.initial

    @property
    def duration(self) -> Time:
        return tidy(sum(step.delay for step in self.steps))

    @property
    def is_whole(self) -> bool:
        return all(step.delay.denominator == 1 for step in self.steps)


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
    state, steps = semantics.initial(), list[Taken]()
    for delay, action in _merged(path.hops):
        semantics.pulse()
        moment = semantics.at(state)
        _expect(moment.delays.admits(delay), f"step {len(steps)} cannot wait {delay}")
        transition = next((t for t in moment.transitions(action) if t.window.admits(delay)), None) if action else None
        _expect(transition or not action, f"step {len(steps)} is not possible")
        state = moment.after(delay, transition)
        steps.append(Taken(delay, transition, state))
    loop = None if path.loop is None else sum(bool(hop.action) for hop in path.hops[: path.loop])
    run = Run(semantics.initial(), steps, path.ending, loop)
    end = semantics.at(state)
    if path.ending is Outcome.FAULT:
        return run._replace(error=_failure(end, question))
    if path.ending is Outcome.FOUND:
        _expect(question.target and end.holds(question.target), "it does not end in the target")
        return run if question.aim else _without_needless_wait(semantics, run, question)
    if loop is not None:
        _expect((steps[loop - 1].state if loop else run.initial).cells == state.cells, "its cycle does not close")
        _expect(not question.divergent or any(step.delay for step in steps[loop:]), "no time passes in its cycle")
    elif path.ending is Outcome.WAITS:
        _expect(end.delays.is_endless, "it cannot wait for ever")
    else:
        _expect(not question.divergent, "time must not stop")
        _expect(not end.delays.is_endless and end.deadlocked().admits(0), "time does not stop")
    return run._replace(onset=_onset(semantics, run, question))


def _without_needless_wait(semantics: Semantics, run: Run, question: Question) -> Run:
    """A search that counts in tens finds `x > 5` at 10. Show it at 6."""
    if not run.steps or run.steps[-1].transition or not question.target:
        return run
    *steps, closing = run.steps
    moment = semantics.at(steps[-1].state if steps else run.initial)
    points = [*moment.telling_delays(question.target, closing.delay), moment.deadlocked().first.at]
    for delay in sorted({int(point) + step for point in points if point < closing.delay for step in (0, 1)}):
        with suppress(RunError):
            if 0 < delay < closing.delay and moment.holds(question.target, delay):
                return run._replace(steps=[*steps, Taken(delay, None, moment.after(delay))])
    return run


def _failure(end: Moment, question: Question) -> RunError:
    end.transitions()
    errors = [fault.error for fault in end.faults if fault.window.admits(0)]
    evaluator = end.semantics.evaluator(end.state.cells)
    for predicate in filter(None, (question.target, question.stay)):
        try:
            if end.holds(predicate) and question.item:
                evaluator.value(question.item)
        except RunError as error:
            errors.append(error)
    _expect(errors, "nothing fails at its end")
    return errors[0]


def _onset(semantics: Semantics, run: Run, question: Question) -> int:
    """Go back from the end while the predicate holds, to the start or to a state that triggers a leads-to."""
    assert question.stay
    states = [run.initial, *(step.state for step in run.steps)]
    delays: list[Time | None] = [*(step.delay for step in run.steps), None if run.ending is Outcome.WAITS else 0]
    onset = None
    for index in reversed(range(len(states))):
        moment = semantics.at(states[index])
        points = moment.telling_delays(question.stay, delays[index])
        if question.target:
            points = sorted({*points, *moment.telling_delays(question.target, delays[index])})
        for delay in reversed(points):
            if not moment.holds(question.stay, delay):
                _expect(onset is not None, "it leaves the states that it must stay in")
                return onset or 0
            with suppress(RunError):  # the search need not have evaluated the trigger after it had held
                if question.target and (run.loop is None or index <= run.loop) and moment.holds(question.target, delay):
                    onset = index
    _expect(onset is not None or not question.target, "it never triggers the leads-to")
    return onset or 0
