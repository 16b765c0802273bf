"""Puts questions about one network to the checker, in every way that it can answer them, and to the oracles."""

import random
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

from support.networks import spell
from support.oracle import Oracle, TooLarge
from support.subject import Subject, is_eager
from tacheck.base.errors import RunError
from tacheck.model.types import Other
from tacheck.verify.result import Verdict

_SCALES = {"auto": (2, 3, 10), "states": (2, 3), "sets": (1009, 100003)}
_TRUTH = {Verdict.SATISFIED: True, Verdict.NOT_SATISFIED: False}


def each_engine():
    """The options that select it. On a small network the two only take turns under `eager_help`."""
    return [{"engine": "states"}, {"engine": "sets"}, *[{}] * is_eager()]


def agrees(result, query, expected, top, scale=1):
    """Whether the result is one that the oracle allows. The checker's time constants were `scale` times as large."""
    if isinstance(result.error, RunError):
        return expected.may_fail
    if expected.must_fail or result.verdict not in _TRUTH:
        return False
    if not query.items:
        return _TRUTH[result.verdict] == expected.answer
    value, attained = result.values[0].value, result.values[0].attained
    if query.items[0].type is Other.CLOCK and isinstance(value, int):
        value = Fraction(value, scale)
        if expected.answer == ("beyond", False):  # an inf that is not attained lies just above its value
            return value > top or (value == top and not attained and query.kind.value == "inf")
    return (value, attained) == expected.answer


def lets_time_grow(trace):
    return trace._waits_for_ever if trace.loop is None else any(step.delay for step in trace.steps[trace.loop :])


class Trial:
    """Raises TooLarge if even whole ticks are too many. Regions are left out if they are, or for `stopwatches`.

    Texts have their time constants between @ signs. A disagreement raises AssertionError; `counts` has what agreed.
    """

    def __init__(self, seed, text, top, *, differences=False, stopwatches=False, keeps_meta=False, most=4000):
        self.seed, self.text, self.top, self.counts = seed, text, top, Counter()
        self.random = random.Random(seed)
        self.subject = Subject(spell(text))
        self._settings, self._scaled = {"differences": differences, "most": most}, {}
        network = self.subject.system.network
        network = network.but(counters=frozenset()) if keeps_meta else network  # for queries that read it
        self.whole, self.dense = Oracle(network, top, dense=False, **self._settings), None
        if not stopwatches:
            with suppress(TooLarge):
                self.dense = Oracle(network, top, dense=True, **self._settings)

    def compare_states(self):
        for how, oracle in (("reduced", self.whole), ("plain", self.whole), ("regions", self.dense)):
            if oracle:
                expected = None if oracle.fails else oracle.discrete_states()
                assert self.subject.stored_cells(how) == expected, self._about(f"the states of the {how} search")

    def fractions_matter(self, formula):
        """Whether the two oracles differ. The checker is not run."""
        query = self.subject.query(spell(formula))
        try:
            return self.dense is not None and self.whole.expect(query) != self.dense.expect(query)
        except TooLarge:
            return False

    def ask(self, formula, times=("integer", "dense"), engines=None, **options):
        query = self.subject.query(spell(formula))
        for divergent in (False, True) if query.stay else (False,):
            try:
                whole = self.whole.expect(query, divergent=divergent)
                dense = self.dense and self.dense.expect(query, divergent=divergent)
            except TooLarge:
                self.counts["questions skipped"] += 1
                continue
            for engine in engines or each_engine():
                own = options | engine | ({"divergent": True} if divergent else {})
                off_grid = self.counts["off the grid"]
                for time in times if dense else ["integer"]:
                    self._judge(formula, query, whole, dense, own | {"time": time})
                # A cycle that is on no grid takes as many steps to rule out as its constants are large. A slice
                # may have one where the network has none, and eager slices leave the other searches no turn.
                if dense and off_grid == self.counts["off the grid"]:
                    name = "auto" if query.stay and is_eager() else engine.get("engine", "auto")
                    scale = self.random.choice(_SCALES[name])
                    self._judge(formula, query, None, dense, own | {"time": "dense"}, scale)
            self.counts["divergent" if divergent else query.kind.value] += 1

    def ask_together(self, formulas, times=("integer", "dense"), **options):
        """In one batch, so that they share searches."""
        expected = {}
        for formula in formulas:
            with suppress(TooLarge):
                query = self.subject.query(spell(formula))
                expected[formula] = query, self.whole.expect(query), self.dense and self.dense.expect(query)
        for time in times if self.dense else ["integer"]:
            own = options | {"time": time, "engine": "states"}
            order = self.random.sample(list(expected), len(expected))
            for formula, result in zip(order, self.subject.check_all(list(map(spell, order)), **own), strict=True):
                try:
                    self._judge(formula, *expected[formula], own, result=result)
                except AssertionError as error:
                    raise AssertionError(f"{error}\ntogether: {list(map(spell, order))}") from None
                self.counts["together"] += 1

    def _judge(self, formula, query, whole, dense, options, scale=1, result=None):
        if scale not in self._scaled:
            self._scaled[scale] = self.subject if scale == 1 else Subject(spell(self.text, scale))
        if result is None:
            result = self._scaled[scale].check(spell(formula, scale), **options)
        self.counts.update(name for name in ("symmetry", "partial order") if f"by {name}," in (result.proof or ""))
        self.counts["offsets"] += "offsets" in (result.search or "")
        about = self._about(
            f"{spell(formula)} {options}, scaled by {scale}\nwhole delays: {whole}\nregions: {dense}\n{_told(result)}"
        )
        failed = isinstance(result.error, RunError)
        # No one grid holds a cycle that needs ever smaller delays.
        off_grid = options.get("engine") == "sets" and query.stay and "grid" in (result.reason or "")
        if options["time"] == "integer":
            assert agrees(result, query, whole, self.top), about
            if result.dense and dense:
                assert agrees(result, query, dense, self.top), f"wrongly proven: {about}"
        elif result.dense or failed:
            assert agrees(result, query, dense, self.top, scale), f"wrongly proven: {about}"
        else:
            assert off_grid, f"not proven: {about}"
            assert result.verdict is Verdict.UNKNOWN, about
            assert whole is None or _TRUTH[result.so_far.whole_delays] == whole.answer, about
            self.counts["off the grid"] += 1
        if not query.items and _TRUTH.get(result.verdict) == query.found_means:
            assert result.trace, f"no run: {about}"
            assert not options.get("divergent") or lets_time_grow(result.trace), f"time does not grow: {about}"
        if (whole or dense).may_fail:
            self.counts["failures" if failed else "answers despite a failure"] += 1
        self.counts["scaled"] += scale > 1

    def walk(self, formula):
        """Random walks find a run, meet a failure, or say nothing."""
        query = self.subject.query(spell(formula))
        result = self.subject.check(spell(formula), order="random", seed=self.seed, max_states=300, time="integer")
        if result.verdict is not Verdict.UNKNOWN:
            about = self._about(f"{spell(formula)} by random walks\n{_told(result)}")
            assert agrees(result, query, self.whole.expect(query), self.top), about
            assert result.trace or query.items, about
            self.counts["walks"] += 1

    def ask_for_best_runs(self, formula):
        """Of an E<> or A[] query that has a run. A failure that comes before the best one has to be reported."""
        formula = spell(formula)
        target = self.subject.query(formula).target
        for time, oracle in (("integer", self.whole), ("dense", self.dense)):
            if oracle and oracle.evaluate(target)[0]:
                for engine in each_engine():
                    self._judge_shortest(formula, target, oracle, engine | {"time": time})
                    self._judge_fastest(formula, target, oracle, engine | {"time": time})
                self.counts["best runs"] += 1

    def _best_run(self, formula, target, oracle, options):
        """The result, or None after a rightful run-time error; and a description."""
        result = self.subject.check(formula, **options)
        about = self._about(f"{formula} {options}\n{_told(result)}")
        if isinstance(result.error, RunError):
            assert oracle.failing or oracle.evaluate(target)[1], about
            return None, about
        assert result.trace, about
        return result, about

    def _judge_shortest(self, formula, target, oracle, options):
        result, about = self._best_run(formula, target, oracle, options | {"trace": "shortest"})
        if result is not None:
            targets, undefined = oracle.evaluate(target)
            steps = sum(bool(step.moves) for step in result.trace.steps)
            assert steps == oracle.fewest_steps(targets), f"not the shortest: {about}"
            earliest = min(oracle.fewest_steps(oracle.failing) + 1, oracle.fewest_steps(undefined))
            assert steps <= earliest, f"a shorter run fails: {about}"

    @cached_property
    def _timed(self):
        """A clock that nothing sets is the time since the start."""
        return Subject("clock elapsed;" + self.subject.text)

    def _judge_fastest(self, formula, target, oracle, options):
        result, about = self._best_run(formula, target, oracle, options | {"trace": "fastest"})
        if result is None:
            return
        took = result.trace.steps[-1].time if result.trace.steps else 0
        attained = all(explanation.kind != "no fastest run" for explanation in result.explanations)
        assert (took % 1 == 0) == attained, about
        targets, undefined = self.whole.evaluate(target)
        assert took // 1 <= self.whole.fewest_ticks(self.whole.failing | undefined), f"a faster run fails: {about}"
        if oracle is self.whole:
            assert took == self.whole.fewest_ticks(targets), f"not the fastest: {about}"
        else:
            goal = formula[3:] if formula.startswith("E<>") else f"!({formula[3:]})"
            sooner = self._timed.check(f"E<> ({goal}) && elapsed {'<' if attained else '<='} {took // 1}", **options)
            failed = isinstance(sooner.error, RunError) and (oracle.failing or oracle.evaluate(target)[1])
            assert sooner.verdict is Verdict.NOT_SATISFIED or failed, f"not the fastest: {about}"

    def _about(self, what):
        return f"seed {self.seed}\n{self.subject.text}\n{what}"


def _told(result):
    return f"checker: {result.verdict.value}, dense={result.dense}, {result.values or result.error or result.reason}"
