"""Finds the delays of a sequence of actions in a model with stopwatches.

A stopwatch's value is a sum of the stretches in which it ran, so the guards and invariants along a path are linear
inequalities over the times of its events.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise

from tacheck.base.errors import RunError
from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Bound
from tacheck.model.interpreter.semantics import Semantics, offer_of
from tacheck.model.interpreter.window import tidy
from tacheck.model.runs.path import Path
from tacheck.verify.witness.simplex import solve
from tacheck.verify.witness.timing import Impossible, cases_of

_MARGINS = (Fraction(1, 2), Fraction(1, 64), Fraction(1, 1 << 20))  # by which a strict bound is met; the simplest first

Terms = tuple[tuple[int, int], ...]


class Stretches:
    """The constraints of one path. A *moment* is the time of events between which none can pass; 0 is the start."""

    def __init__(self, semantics: Semantics, path: Path):
        self._semantics, self._path, state = semantics, path, semantics.initial()
        self._bounds: dict[Terms, tuple[int, bool]] = {}  # the tightest for each sum, and whether it is not strict
        self._moments = [0]  # of the start, and of the end of each hop
        # Each clock is a constant and a sum of moments. The last is the time since the start.
        self._constants = [*map(int, state.clocks), 0]
        self._sums = [Counter[int]() for _ in self._constants]
        for hop in path.hops:
            semantics.pulse()
            moment, now = semantics.at(state), self._moments[-1]
            invariants, rates = semantics.invariants(state.cells)
            if not moment.is_frozen:
                for clock, own in enumerate(self._sums):
                    if rates.get(clock, 1):
                        own.update({now: -1, now + 1: 1})
                        if not own[now]:
                            del own[now]
                self._at_most(self._bounds, Counter({now: 1, now + 1: -1}), 0, strict=False)
                now += 1
            self._moments.append(now)
            guards = list[Bound]()
            for move in hop.action:
                offer_of(semantics.evaluator(state.cells), move, guards)
            self._require(self._bounds, [*(invariants or ()), *guards])
            cells, clocks_set = semantics.update(state.cells, hop.action)
            for clock, value in clocks_set.items():
                self._constants[clock], self._sums[clock] = value, Counter()
            state = state._replace(cells=cells)
            self._require(self._bounds, semantics.invariants(cells)[0] or ())
        self._end = state.cells

    def _at_most(self, into: dict[Terms, tuple[int, bool]], terms: Counter[int], most: int, *, strict: bool) -> None:
        key = tuple(sorted((moment, factor) for moment, factor in terms.items() if moment and factor))
        into[key] = min(into.get(key, (most, True)), (most, not strict))

    def _require(
        self, into: dict[Terms, tuple[int, bool]], bounds: Iterable[Bound | tuple[int | None, int | None, int, bool]]
    ) -> None:
        for left, right, most, strict in (bound[:4] for bound in bounds):
            terms = Counter[int]()
            for clock, sign in ((left, 1), (right, -1)):
                if clock is not None:
                    terms.update({moment: sign * factor for moment, factor in self._sums[clock].items()})
                    most -= sign * self._constants[clock]
            self._at_most(into, terms, most, strict=strict)

    def reaching(self, target: c.Expr, more: Iterable[tuple[int | None, int | None, int]]) -> Path:
        """Delays after which the target holds, and each first clock less the second is at most the number.

        Clocks are as in a Bound. Raises Impossible if it finds none."""
        try:
            cases = cases_of(target, self._semantics.evaluator(self._end))
        except RunError:
            cases = []
        for case in cases:
            self._require(bounds := dict(self._bounds), [*case, *((*own, False) for own in more)])
            for margin in _MARGINS if not all(is_closed for _, is_closed in bounds.values()) else _MARGINS[:1]:
                sums = {terms: most - margin * (not is_closed) for terms, (most, is_closed) in bounds.items()}
                if (times := solve(self._moments[-1] + 1, sums, self._semantics.pulse)) is not None:
                    delays = (tidy(times[after] - times[before]) for before, after in pairwise(self._moments))
                    hops = [hop._replace(delay=delay) for hop, delay in zip(self._path.hops, delays, strict=True)]
                    return self._path._replace(hops=hops)
        raise Impossible(())
