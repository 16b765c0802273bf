"""One run of a network, built step by step on the interpreter: by hand or at random, in dense time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from random import Random

from tacheck.base.errors import InvalidError, RunError, suggestion
from tacheck.model.interpreter.semantics import Fault, Semantics, Transition
from tacheck.model.interpreter.window import Time, Window, tidy
from tacheck.model.network import Network
from tacheck.model.runs.named import State, Trace, named
from tacheck.model.runs.run import Run, Taken
from tacheck.verify.explain.blocked import blocked_edges
from tacheck.verify.explain.endings import deadlock
from tacheck.verify.explain.holds import time_limit
from tacheck.verify.result import Blocked, Explanation

_LEAST_SPREAD = 2  # of the random delays in an endless window


class Simulation:
    """`transitions` and `faults` are what can happen next, and `delays` how long it can wait.

    Taking a fault sets `error`, and then nothing more can happen. A request that cannot be met raises InvalidError
    and changes nothing.
    """

    is_over = False  # only a game is

    def __init__(self, network: Network):
        self.network = network
        self.now: Time = 0
        self._semantics = Semantics(network)
        self._history: list[Taken] = []
        self._arrive()

    def _arrive(self, error: RunError | None = None) -> None:
        self.error = error
        self._moment = self._semantics.at(Run(self._semantics.initial(), self._history).final)
        self.delays = self._moment.delays
        self.transitions = [] if error else self._moment.transitions()
        faults = {(str(fault.error), fault.window): fault for fault in self._moment.faults if not fault.window.is_empty}
        self.faults = [] if error else list(faults.values())

    @property
    def state(self) -> State:
        return State(self.network, self._moment.state)

    @property
    def news(self) -> str:
        """Of the other player, if there is one."""
        return ""

    def take(self, choice: Transition | Fault, delay: Time | None = None) -> None:
        """Without a delay, as soon as possible."""
        delay = choice.window.earliest() if delay is None else delay
        if not choice.window.admits(delay):
            raise InvalidError(f"that move needs a delay of {choice.window}, not {delay}")
        if isinstance(choice, Fault):
            self._advance(delay, None, choice.error)
        else:
            self._advance(delay, choice)

    def wait(self, delay: Time) -> None:
        if self.error:
            raise InvalidError("the model has failed, so it cannot go on")
        if not self.delays.admits(delay):
            raise InvalidError(f"a wait of {delay} is too long: {time_limit(self._moment)}")
        self._advance(delay, None)

    def _advance(self, delay: Time, transition: Transition | None, error: RunError | None = None) -> None:
        self._history.append(Taken(delay, transition, self._moment.after(delay, transition)))
        self.now = tidy(self.now + delay)
        self._arrive(error)

    def resume(self, steps: Sequence[Taken]) -> None:
        """Go on from the end of these steps, which the interpreter has taken from the initial state."""
        self._history = list(steps)
        self.now = tidy(sum(step.delay for step in steps))
        self._arrive()

    def undo(self, count: int = 1) -> None:
        """Take back moves and waits, as many as there are."""
        if not self._history:
            raise InvalidError("there is nothing to undo")
        for _ in range(min(count, len(self._history))):
            self.now = tidy(self.now - self._history.pop().delay)
        self._arrive()

    def wander(self, steps: int, random: Random) -> None:
        """Stops early at a deadlock, or at a fault: as in a check, a fault that can happen does."""
        for _ in range(steps):
            if self.faults:
                self.take(min(self.faults, key=lambda fault: fault.window.first))
            if not self.transitions:
                return
            transition = random.choice(self.transitions)
            self.take(transition, _any_delay(transition.window, random))

    def blocked(self, name: str | None = None) -> list[Blocked]:
        """The edges that cannot be taken after any delay: all, or those of one process or template."""
        processes = [p for p in self.network.processes if name in (None, p.name, p.template.name)]
        if name and not processes:
            names = [process.name for process in self.network.processes]
            raise InvalidError(f"there is no process '{name}'", hint=suggestion(name, names))
        return list(blocked_edges(self._moment, processes))

    def deadlock(self) -> Explanation | None:
        return None if self.transitions or self.faults or self.error else deadlock(self._moment, self.now)

    def trace(self) -> Trace:
        """A wait becomes part of the step that follows it."""
        steps: list[Taken] = []
        for step in self._history:
            waited = steps.pop().delay if steps and not steps[-1].transition else 0
            if step.transition or waited + step.delay:
                steps.append(step._replace(delay=waited + step.delay))
        return named(self.network, Run(self._semantics.initial(), steps))


def _any_delay(window: Window, random: Random) -> Time:
    """A whole one, if the window has any."""
    least = math.ceil(window.first.at)
    least += not window.admits(least)
    if not window.admits(least):
        return window.earliest()
    most = least + max(least, _LEAST_SPREAD) if window.is_endless else math.floor(window.last.at)
    return random.randint(least, most if window.admits(most) else most - 1)
