"""Makes the runs of one trial. A run depends on the seed, the trial's index and its own number, and on nothing else."""

from __future__ import annotations

from array import array
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

from tacheck.base.errors import Remark, RunError
from tacheck.model.interpreter.semantics import location
from tacheck.model.runs.named import Trace
from tacheck.native.budget import Budget, start_thread
from tacheck.native.jit.memory import FLOAT, INT, Arena, Array, signed
from tacheck.statistical.runs.experiment import Experiment
from tacheck.statistical.runs.interpreter import Interpreter
from tacheck.statistical.runs.kernel.monitor import MOST_IDLE_SPELLS, SPELL
from tacheck.statistical.runs.kernel.race import Job
from tacheck.statistical.runs.kernel.run import ENDLESS, PAST_ZENO, RUNAWAY, ZENO
from tacheck.statistical.runs.native import Compiled, Player
from tacheck.statistical.runs.subject import Subject
from tacheck.statistical.runs.traces import Tracer

_ALONE = 5_000  # rounds that are not worth starting a thread for
_MOST_STEPS, _MOST_CELLS = 10_000, 2_000_000  # of a trace
_STEPS_OF_A_LOOP = 20
_HURRIED = "a guard on an urgent channel came true again and again in no time"


class Batch(NamedTuple):
    """For each run: 1.0 or 0.0, or its extreme; and the bound's measure when that was settled.

    `failed` is the lowest number of a run that fails, and the arrays then end before it.
    """

    values: array[float]
    ends: array[float]
    steps: int
    failed: int | None


class Sampler:
    """Each method raises LimitReached once the budget is used up. It is for one caller at a time."""

    def __init__(self, experiment: Experiment, trial_index: int, budget: Budget):
        """Raises Error for a model that cannot be run."""
        self._subject, self._budget = Subject(experiment, trial_index), budget
        self._players: list[Player] = []
        self._failed: tuple[int, int | None] | None = None  # the last batch's seed, and its run that failed

    @cached_property
    def _compiled(self) -> Compiled:
        return Compiled(self._subject)

    def _player(self, thread: int) -> Player:
        while len(self._players) <= thread:
            self._players.append(Player(self._compiled, self._budget))
        return self._players[thread]

    def _started(self, seed: int, run: int, *, recording: bool = False) -> Player:
        player = self._player(0)
        player.run.is_recording, player.run.is_traced = recording, False
        player.start(self._subject.key(seed), run)
        return player

    @property
    def warnings(self) -> tuple[Remark, ...]:
        """The warnings that the runs so far have given rise to."""
        network, remarks = self._subject.network, []
        if found := [chosen for player in self._players if (chosen := player.runner.has_chosen_input)]:
            process = network.processes[max(found) - 1]
            message = f"{process.template.name} can receive one broadcast in several ways, and takes any at random"
            edge = next(edge for edge in process.template.edges if edge.receives)
            remarks.append(Remark(message, edge.span, hint="UPPAAL requires that only one is enabled"))
        if any(player.run.has_ever_lapsed for player in self._players):
            message = f"in some runs {_HURRIED} (Zeno behaviour)"
            hint = "it was skipped for a moment; that has changed no run's outcome, but a trajectory shows it"
            remarks.append(Remark(message, self._subject.trial.span, hint=hint))
        return (*remarks, *network.overflows.news())

    def sample(self, seed: int, first: int, count: int) -> Batch:
        self._budget.check()
        threads = 1 if self._subject.network.imports else min(self._budget.threads, count)
        values, ends, arena = array("d", bytes(8 * count)), array("d", bytes(8 * count)), Arena()
        job = arena.new(Job, key=signed(self._subject.key(seed)), first=first, next=first, end=first + count)
        job.values, job.ends = (Array(own.buffer_info()[0], FLOAT) for own in (values, ends))
        job.chunk = min(1 + count // (64 * max(threads, 1)), 256)
        players = [self._player(0)]
        players[0].take_up()
        if players[0].sample(job, _ALONE):
            players += map(self._player, range(1, threads))
            self._share(job, players)
        self._budget.check()
        failed = min((player.runner.number for player in players if player.run.fault), default=None)
        done, self._failed = count if failed is None else failed - first, (seed, failed)
        return Batch(values[:done], ends[:done], sum(player.runner.steps for player in players), failed)

    def _share(self, job: Job, players: list[Player]) -> None:
        errors: list[BaseException] = []

        def work(player: Player) -> None:
            try:
                while player.sample(job):
                    pass
            except BaseException as error:
                job.end = 0
                errors.append(error)

        helpers = []
        for player in players[1:]:
            player.take_up()
            with suppress(MemoryError):  # the others do its share
                helpers.append(start_thread(partial(work, player)))
        work(players[0])
        for helper in helpers:
            helper.join()
        if errors:
            raise errors[0]

    def trajectories(self, seed: int, run: int) -> list[list[tuple[float, float]]]:
        """For each item, its (measure, value) wherever its line bends or jumps. Of a run that fails, up to there."""
        player = self._started(seed, run, recording=True)
        player.play()
        points, lines = player.run.points, [list[tuple[float, float]]() for _ in self._subject.trial.values]
        if points.count:
            words, doubles = (Array[Any](points.data.address, kind).first(3 * points.count) for kind in (INT, FLOAT))
            for item, measure, value in zip(words[::3], doubles[1::3], doubles[2::3], strict=True):
                lines[item].append((measure, value))
        return lines

    def replay(self, seed: int, run: int) -> tuple[Trace, RunError | None]:
        """Of a very long run the trace has only the end. The error has the trace too."""
        player = self._started(seed, run)
        has_failed = not player.play()
        rounds, steps, fault = player.run.rounds, player.run.steps, player.run.fault
        now, cells = player.run.now, player.cells()
        error = self._aimless(player) if fault in (ENDLESS, RUNAWAY) else None
        loops = fault in (ZENO, ENDLESS, RUNAWAY) and steps > _MOST_STEPS
        most = _STEPS_OF_A_LOOP if loops else min(_MOST_STEPS, _MOST_CELLS // len(cells) + 1)
        skipped, tracer = max(steps - most, 0), Tracer(self._subject.network)
        trace = tracer.trace(self._started(seed, run), skipped, rounds)
        if fault in (ZENO, PAST_ZENO):
            error = self._zeno(trace, now, fault)
        elif has_failed and not error:
            error, cells = self._cause(player, seed, run, rounds)
        if not error and (has_failed or self._failed == (seed, run)):
            assert self._subject.network.imports, "a run fails once, and then does not"
            hint = "an external function must give the same result for the same arguments"
            error = RunError("a run failed, but not when it was repeated", self._subject.trial.span, hint=hint)
        trace = tracer.closed(trace, now, cells)
        if error:
            error.trace = trace
            if skipped:
                error.message += f" (the trace has the last {most:,} of the run's {steps:,} transitions)"
        return trace, error

    def _cause(self, player: Player, seed: int, run: int, rounds: int) -> tuple[RunError | None, list[Any]]:
        """Machine code only knows that a run fails. The interpreter makes its last round again, and says why."""
        interpreter = Interpreter(self._subject, self._budget)
        interpreter.start(self._subject.key(seed), run)
        if not interpreter.error:
            interpreter.take_over(player.run, player.cells())
            interpreter.play(rounds + 1)
        return interpreter.error, interpreter.cells()

    def _zeno(self, trace: Trace, now: float, fault: int) -> RunError:
        move = next(step.moves[0] for step in reversed(trace.steps) if step.moves)
        process = next(process for process in self._subject.network.processes if process.name == move.process)
        message = f"Zeno behaviour at time {now:.6g}: {SPELL:,} steps in a row let hardly any time pass"
        hint = None
        if fault == PAST_ZENO:
            message = f"the outcome at time {now:.6g} lies past Zeno behaviour: {_HURRIED}"
            hint = "add an edge that brings it to rest"
        return RunError(message, process.template.edges[move._edge].span, hint=hint)

    def _aimless(self, player: Player) -> RunError:
        """The error for a run that would never end."""
        run, trial = player.run, self._subject.trial
        if run.fault == ENDLESS:
            cause = f"has not grown in {run.idle_spells * SPELL:,} steps"
            cause = cause if run.idle_spells == MOST_IDLE_SPELLS else "nothing more can happen"
            reached = f"{trial.bound_name} has come to {run.highest:.6g}, and {cause}"
            return RunError(f"the bound of {trial.bound:g} is never reached: {reached}", trial.span)
        places = [location(process, player.cells()) for process in self._subject.network.processes]
        if stuck := next((place for place in places if place.branchpoint), None):
            return RunError(f"at time {run.now:.6g} the branches from {stuck.name} never end", stuck.span)
        rates = (place.invariant for place in places if self._subject.timing.rates(place.invariant))
        message = f"at time {run.now:.6g} the clocks change too fast to be followed"
        hint = "one may grow without bound, or its rate may flip back and forth"
        return RunError(message, (next(rates, None) or trial).span, hint=hint)
