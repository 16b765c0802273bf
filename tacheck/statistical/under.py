"""Random runs under a strategy. The interpreter draws them, and asks the strategy's board at each step.

A controllable edge is enabled only where the strategy allows it, and no delay is longer than it allows. A process that
could wait for ever and has no rate draws its delay up to that limit. Once the strategy has its goal, all is allowed.
"""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from functools import partial
from math import inf
from typing import Any

from tacheck.base.errors import Remark, RunError, Span, UnsupportedError
from tacheck.language.loading import Loaded
from tacheck.model.interpreter.window import End, Window
from tacheck.model.network import Action, Move, Process
from tacheck.native.budget import Budget
from tacheck.statistical.answer import Maker, answer_by_sampling
from tacheck.statistical.runs.experiment import Experiment
from tacheck.statistical.runs.interpreter import Answer, Interpreter, Stay
from tacheck.statistical.runs.kernel.chance import pick
from tacheck.statistical.runs.sampler import Batch, Sampler
from tacheck.statistical.runs.subject import Subject
from tacheck.verify.games.advice import Advice, Guide
from tacheck.verify.games.answer import Games
from tacheck.verify.games.definitions import Definition
from tacheck.verify.games.solver import Solved
from tacheck.verify.portfolio.turns import Account, finish
from tacheck.verify.query.options import Options
from tacheck.verify.result import Result

_INSIDE = 1e-5  # how far from the open end of a window a run keeps


def answer_under(
    formula: Span,
    model: Loaded,
    games: Games,
    strategies: Sequence[Definition | None],
    options: Options,
    budget: Budget,
) -> Result:
    """There is a strategy, or None, for each side of a comparison."""
    if options.scheduler:
        raise UnsupportedError("random runs under a strategy cannot be spread over a cluster", formula)
    makers: list[Maker] = [
        games.with_strategy(own, (), lambda solved: partial(_GuidedSampler, solved)) if own else Sampler
        for own in strategies
    ]
    return finish(answer_by_sampling(formula, model, options, budget, Account(), makers))


def _inside(end: End) -> float:
    return float(end.at) + end.side * _INSIDE


def _key(move: Move) -> object:
    """The same in both forms of the network."""
    return move.process.name, move.edge.span, move.selection


class _Guided(Interpreter):
    def __init__(self, subject: Subject, budget: Budget, solved: Solved):
        super().__init__(subject, budget)
        assert solved.strategy
        board, strategy = solved.board, solved.strategy
        self._guide = Guide(board, strategy.mine | strategy.theirs, strategy, solved.aims.ends(board))
        network, slots = board.setting.facts.network, {slot.name: at for at, slot in enumerate(subject.network.slots)}
        self._slots, self._clocks = [slots[slot.name] for slot in network.slots], [slots.get(x) for x in network.clocks]

    def start(self, key: int, number: int) -> None:
        super().start(key, number)
        self._free_at, self._moment = inf, (-1, -1.0)

    def _advice(self) -> Advice | None:
        run = self.run
        if self._moment != (run.steps, run.now):
            self._free_at = (
                inf if self._moment[0] != run.steps and run.now < self._free_at - _INSIDE / 100 else self._free_at
            )
            self._moment, self._known, self._windows = (run.steps, run.now), None, dict[object, list[Window]]()
            if run.now < self._free_at - _INSIDE / 100:
                clocks = [run.now if slot is None else float(self._cells[slot]) for slot in self._clocks]
                self._known = advice = self._guide.at(tuple([int(self._cells[slot]) for slot in self._slots]), clocks)
                if advice and advice.end:
                    self._free_at = run.now + _inside(advice.end.first)
                    self._known = advice if advice.end.first > End(0) else None
        return self._known

    def _allowed(self, advice: Advice, move: Move) -> list[Window]:
        if (key := _key(move)) not in self._windows:
            own = (action for action in advice.actions if _key(action[0]) == key)
            after = [Window(advice.end.first)] if advice.end else []
            windows = [*(window for action in own for window in advice.windows(action)), *after]
            self._windows[key] = sorted(w for window in windows if not (w := window.meet(advice.delays)).is_empty)
        return self._windows[key]

    def _ask(self, who: Process | Move) -> Answer:
        answer = super()._ask(who)
        if not isinstance(who, Move) or who.edge.receives or not who.edge.is_controllable or answer.channel < 0:
            return answer
        if not (advice := self._advice()):
            return answer
        for first, last in self._allowed(advice, who):
            if (start := max(answer.first, _inside(first))) <= (end := min(answer.last, _inside(last))) + _INSIDE / 100:
                return answer._replace(first=start * (start > _INSIDE / 100), last=max(start, end))
        return answer._replace(channel=-1)

    def _receivers(self, sender: Process, channel: int, among: Any) -> list[Move]:
        """Of a handshake, only those with which the strategy allows it now."""
        found, advice = super()._receivers(sender, channel, among), self._advice()
        pairs: list[Action] = (
            [own for own in advice.actions if len(own) > 1 and own[0].process.name == sender.name] if advice else []
        )
        now = {
            _key(move) for own in pairs if advice and any(w.admits(0) for w in advice.windows(own)) for move in own[1:]
        }
        return [move for move in found if _key(move) in now] or found

    def _longest(self) -> float:
        advice = self._advice()
        return max(_inside(advice.delays.last), 0.0) if advice else inf

    def _stay(self, process: Process) -> Stay:
        stay = super()._stay(process)
        if (stay.limit < inf or not self._at(process).rate) and any(
            m.edge.is_controllable for m in self._outputs(process)
        ):
            return stay._replace(limit=min(stay.limit, self._longest()))
        return stay

    def _blocker(self, stays: Mapping[Process, Stay]) -> tuple[Process, float]:
        """If the strategy ends the delay, it is one that can then move for the controller."""
        (blocker, limit), longest = super()._blocker(stays), self._longest()
        if longest > limit or longest == inf:
            return blocker, limit
        moves = (move for process in stays for move in self._outputs(process) if move.edge.is_controllable)
        able = [
            move.process
            for move in moves
            if (own := self._ask(move)).channel >= 0 and own.last >= longest - _INSIDE / 100
        ]
        return able[pick(self.run, len(able))] if able else blocker, longest


class _GuidedSampler(Sampler):
    def __init__(self, solved: Solved, experiment: Experiment, trial_index: int, budget: Budget):
        super().__init__(experiment, trial_index, budget)
        self._guided: Any = _Guided(self._subject, budget, solved)

    def _player(self, thread: int) -> Any:
        return self._guided

    @property
    def warnings(self) -> tuple[Remark, ...]:
        return tuple(self._subject.network.overflows.news())

    def sample(self, seed: int, first: int, count: int) -> Batch:
        batch = Batch(array("d"), array("d"), 0, None)
        for number in range(first, first + count):
            self._budget.check()
            if not (player := self._started(seed, number)).play():
                return batch._replace(failed=number)
            batch.values.append(player.run.value)
            batch.ends.append(player.run.measure)
        return batch

    def trajectories(self, seed: int, run: int) -> list[list[tuple[float, float]]]:
        (player := self._started(seed, run, recording=True)).play()
        items = range(len(self._subject.trial.values))
        return [[(point.measure, point.value) for point in player.run.points if point.item == item] for item in items]

    def _cause(self, player: Any, seed: int, run: int, rounds: int) -> tuple[RunError | None, list[Any]]:
        again: Any = self._started(seed, run)
        again.play()
        return again.error, again.cells()
