"""Gives the path of any search its delays, and replays it."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from itertools import accumulate, pairwise

from tacheck.base.errors import RunError
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.interpreter.window import Time, tidy
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.model.runs.prices import cost_of
from tacheck.model.runs.run import Run
from tacheck.model.types import Other
from tacheck.verify.engines.protocol import Best, Evidence
from tacheck.verify.query.question import (
    TRUE,
    Lasso,
    Objective,
    Optimise,
    Question,
    Reach,
    counts_cost,
    expressions_of,
    maximises,
    measure_of,
    measures_time,
)
from tacheck.verify.query.spec import Clocks
from tacheck.verify.witness.replay import NotARun, OpenLoop, replay
from tacheck.verify.witness.timing import Gap, Impossible, Timing

_CLOSE = 10  # a run to a bound that is not attained ends within a tenth of a time unit of it, where it can
_MOST_UNROLLINGS = 2  # after one round, all that the loop sets repeats; after two, the rest has passed its bounds


def realise(semantics: Semantics, evidence: Evidence) -> Run:
    """Raises Impossible if the search was relaxed and its path is no real run, or none that attains its best value."""
    run, spec, best = run_of(semantics, evidence), evidence.spec, evidence.best
    is_exact = best and best.attained and evidence.outcome is not Outcome.BEYOND and not run.error
    if (
        best
        and is_exact
        and isinstance(spec.question, Optimise)
        and value_of(semantics, run, spec.question) != best.value
    ):
        assert spec.is_relaxed or not run.is_whole, "a run does not attain its value"
        raise Impossible(())  # fractions do better than the whole delays that were searched
    return run


def run_of(semantics: Semantics, evidence: Evidence) -> Run:
    """What the search forgot, or took for alike, may differ before and after a cycle. Going round again settles it."""
    path = _without_ticks(_loop_after_action(evidence.path()))
    for _ in range(_MOST_UNROLLINGS):
        with suppress(OpenLoop):
            return _replayed(semantics, evidence, path)
        path = path._replace(hops=[*path.hops, *path.hops[path.loop :]], loop=len(path.hops))
    return _replayed(semantics, evidence, path)


def _replayed(semantics: Semantics, evidence: Evidence, path: Path) -> Run:
    spec, question, best = evidence.spec, evidence.spec.question, evidence.best
    if not spec.is_relaxed and (spec.clocks is Clocks.INTEGER or evidence.bounds.stopwatches):
        return replay(semantics, path, question)
    if evidence.bounds.stopwatches:
        return _with_stopwatches(semantics, path, evidence)
    timing, is_fastest = Timing(semantics, path), measure_of(question) is Objective.TIME and not maximises(question)
    finest = _CLOSE if best and not best.attained and is_fastest else 1
    target, needs_its_regions = expressions_of(question).target, measures_time(question) and not is_fastest
    if timing.fails or (path.ending is Outcome.FOUND and target and (spec.is_relaxed or not needs_its_regions)):
        # The guards alone allow simpler delays than the regions that the search happened to pass.
        try:
            goal = _at_best(timing, evidence.bounds.measured, best, question)
            timed = timing.reaching(target, goal, finest) if target and not timing.fails else timing.solve([])
            return replay(semantics, timed, question)
        except NotARun:  # a priority forbids it, or a broadcast has another receiver at those times
            if spec.is_relaxed:
                raise Impossible(()) from None
        except Impossible:
            if spec.is_relaxed:
                raise
    if spec.is_relaxed:
        timing.solve([])
        raise Impossible(bound.node for offer in timing.end.offers for bound in offer.bounds)
    if spec.clocks is Clocks.GRID:
        return replay(semantics, _squeezed(path) if finest > 1 else path, question)
    must_diverge = isinstance(question, Lasso) and question.divergent
    loop = timing.path.loop
    takes_time = [Gap(loop, timing.last, -path.unit)] if must_diverge and loop is not None else []
    return replay(semantics, timing.solve([*timing.region_gaps, *takes_time], finest), question)


def _with_stopwatches(semantics: Semantics, path: Path, evidence: Evidence) -> Run:
    """Of a relaxed search for a target. Raises Impossible."""
    from tacheck.verify.witness.linear import Stretches  # few models need it

    question, best, clock = evidence.spec.question, evidence.best, evidence.bounds.measured
    if not isinstance(question, Reach | Optimise) or (best and not best.attained):
        raise Impossible(())
    as_good = []
    if best and clock is not None:
        as_good = [(None, clock, -best.value) if maximises(question) else (clock, None, best.value)]
    try:
        target = question.target if path.ending is Outcome.FOUND else TRUE
        return replay(semantics, Stretches(semantics, path).reaching(target, as_good), question)
    except (NotARun, RunError):  # a priority forbids it, a counter fails on the way, or it was to fail and does not
        raise Impossible(()) from None


def _squeezed(path: Path) -> Path:
    """Moves each event close to the start of its time unit. Their order stays, and so do all the regions."""
    parts = (divmod(time, path.unit) for time in accumulate((hop.delay for hop in path.hops), initial=0))
    times = pairwise(units * path.unit + Fraction(rest, path.unit * _CLOSE) for units, rest in parts)
    return path._replace(hops=[hop._replace(delay=tidy(b - a)) for hop, (a, b) in zip(path.hops, times, strict=True)])


def _at_best(timing: Timing, clock: int | None, best: Best | None, question: Question) -> list[Gap]:
    """The constraint that the measured clock ends with a value at least as good as the best that the search found."""
    if clock is None or best is None:
        return []
    since, value = timing.last_set(clock)
    if maximises(question):
        return [Gap(since, timing.last, value - best.value + (not best.attained), strict=not best.attained)]
    return [Gap(timing.last, since, best.value - value + (not best.attained), strict=not best.attained)]


def value_of(semantics: Semantics, run: Run, question: Optimise) -> Time:
    if counts_cost(question):
        return cost_of(semantics, run)
    if isinstance(objective := question.objective, Objective):
        return run.duration if objective is Objective.TIME else sum(step.transition is not None for step in run.steps)
    value = semantics.evaluator(run.final.cells).value(objective)
    return run.final.clocks[value] if objective.type is Other.CLOCK else value


def _loop_after_action(path: Path) -> Path:
    """A step is a delay and then an action, so turn the cycle until it starts and ends just after an action."""
    hops, loop = path.hops, path.loop
    if loop is None or (hops[-1].action and (loop == 0 or hops[loop - 1].action)):
        return path
    turn = next(index for index in range(loop, len(hops)) if hops[index].action) + 1
    return path._replace(hops=[*hops, *hops[loop:turn]], loop=turn)


def _without_ticks(path: Path) -> Path:
    """A delay that a search took in many pieces becomes part of the hop that follows it."""
    hops, loop = list[Hop](), path.loop
    for index, hop in enumerate(path.hops):
        loop = len(hops) if index == path.loop else loop
        waited = hops.pop().delay if hops and not hops[-1].action and hops[-1].intervals is None else 0
        hops.append(hop._replace(delay=waited + hop.delay))
    return path._replace(hops=hops, loop=loop)
