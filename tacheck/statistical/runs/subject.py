"""A trial on a network, as the interpreter and the machine code both start from it."""

from __future__ import annotations

from functools import lru_cache
from itertools import chain
from typing import Any

from tacheck.model.types import REAL_CLOCK, is_real
from tacheck.native.budget import Budget
from tacheck.statistical.runs.experiment import Experiment
from tacheck.statistical.runs.kernel import run as k
from tacheck.statistical.runs.kernel.chance import mixed
from tacheck.statistical.runs.kernel.flow import STAGES, TABLEAU
from tacheck.statistical.runs.timing import Timing

_OPERATORS = {"": k.PREDICATE, "!": k.NEGATION, "&&": k.BOTH, "X": k.NEXT, "U": k.TILL}
_PRECISION_OF_EXTREMES, _PRECISION_OF_TRAJECTORIES = 1e-6, 1e-4

_timing = lru_cache(4)(Timing)


class Subject:
    def __init__(self, experiment: Experiment, index: int):
        self.network, self.trial, self.hooks = experiment.network, experiment.trials[index], experiment.hooks
        self.drawn, self._index, self.timing = experiment.drawn, index, _timing(self.network)
        self.look = self.timing.look(self.trial)
        self.initial = [float(slot.initial) if is_real(slot.type) else slot.initial for slot in self.network.slots]
        self.clocks = [number for number, slot in enumerate(self.network.slots) if slot.type == REAL_CLOCK]

    def key(self, seed: int) -> int:
        return mixed(mixed(seed) + self._index)

    def new_run(self, arena: Any, budget: Budget) -> k.Run:
        """It lacks the addresses of code. `arena` is an Arena, or what stands for one in the interpreter."""
        trial, width, count = self.trial, len(self.initial), len(self.clocks)
        reals = arena.zeros(3 * width, float)
        for slot in self.clocks:
            reals[width + slot] = 1.0
        parts = arena.structs(k.Part, len(trial.parts))
        for index, (op, left, right, first, last) in enumerate(trial.parts):
            part = parts[index]
            part.op, part.left, part.right, part.first, part.last = _OPERATORS[op], left, right, first, last
        extreme = (k.GREATEST if trial.maximises else k.LEAST) if trial.is_extreme else k.NOTHING
        run: k.Run = arena.new(
            k.Run,
            signal=budget.signal,
            cells=reals,
            reals=reals,
            width=width,
            clocks=arena.numbers(self.clocks),
            clock_count=count,
            is_timed=self.look.is_timed,
            bound_kind=k.CLOCK if trial.clock else k.STEPS if trial.bound_name == "steps" else k.TIME,
            bound=trial.bound,
            aim=k.MITL if trial.parts else k.UNTIL if trial.predicates else extreme,
            is_always=trial.is_always,
            parts=parts,
            part_count=len(trial.parts),
            items=arena.structs(k.Item, len(trial.values) + 1),
            item_count=len(trial.values),
            precision=_PRECISION_OF_EXTREMES if trial.is_extreme else _PRECISION_OF_TRAJECTORIES,
            gaps=arena.structs(k.Gap, k.MOST_GAPS),
            origins=arena.zeros(count, float),
            odes=arena.zeros(count),
            stages=arena.zeros(STAGES * count, float),
            tableau=arena.numbers(map(float, chain.from_iterable(TABLEAU)), float),
        )
        return run
