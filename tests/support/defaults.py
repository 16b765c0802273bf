"""Holds the default options to their promise: a verdict is right, or it is unknown. The oracle is a plain fine grid."""

import random
from collections import Counter
from contextlib import nullcontext
from fractions import Fraction

from support.corners import KINDS, THEMES, Corner
from support.networks import spell
from support.oracle import Oracle, TooLarge
from support.subject import Subject, eager_help
from support.trial import Trial
from tacheck.model.types import Other
from tacheck.verify.result import Between, Verdict


def paused(seed, rng):
    """A tiny network with strict bounds in most, and with one or two of its clocks stopped here and there."""
    network = Corner(seed, rng.choice(["strict", "strict", "closed", "variable bounds"]))
    for clock in rng.sample(network.clocks, rng.choice([1, 1, 2])):
        template, rate = rng.choice(network.templates), rng.choice(["0", "0", "(n > 0)"])
        for index, invariant in enumerate(template.invariants):
            template.invariants[index] = " && ".join(
                filter(None, [invariant, f"{clock}' == {rate}" * rng.randint(0, 1)])
            )
    return network


def against_a_fine_grid(seed, network=None, formulas=None, points=4, **options):
    """A run of the grid is real. So is one that the checker shows, which the interpreter has replayed.

    The grid has that many points to the time unit.
    """
    rng, counts = random.Random(seed), Counter()
    network = network or paused(seed, rng)
    subject, fine = Subject(spell(network.xta())), Subject(spell(network.xta(), points))
    try:
        oracle = Oracle(fine.system.network, network.top * points, dense=False, most=6000)
    except TooLarge:
        return Counter(skipped=1)
    for formula in formulas or [network.question(kind) for kind in KINDS for _ in range(2)]:
        with eager_help() if seed % 2 else nullcontext():
            result = subject.check(spell(formula), max_states=3000, threads=1, **options)
        query = fine.query(spell(formula, points))
        about = f"seed {seed}\n{subject.text}\n{spell(formula)}\n{result}"
        counts[_judge(result, query, oracle.expect(query), oracle.top, points, about)] += 1
        counts.update(clause.partition(",")[0].lower() for clause in (result.proof or "").split("; ") if clause)
    return counts


def _judge(result, query, expected, top, points, about):
    if result.error:
        assert result.trace, about
        return "failures"
    is_proven = result.verdict is not Verdict.UNKNOWN
    assert is_proven == result.dense and not (is_proven and expected.must_fail), about
    if not query.items:
        if is_proven and (result.verdict is Verdict.SATISFIED) == query.found_means:
            assert result.trace, about
        elif is_proven:
            assert expected.answer != query.found_means, f"a run was missed: {about}"
        return "proven" if is_proven else "unknown"
    sign, seen = (1 if query.kind.value == "sup" else -1), expected.answer[0]
    if is_proven:
        bound = result.values[0].value
        assert bound is not None or seen is None, f"a state was missed: {about}"
        assert bound == "unbounded" or seen != "unbounded", about
    else:
        bound = isinstance(result.so_far, Between) and (result.so_far.high if sign > 0 else result.so_far.low)
    if isinstance(bound, int) and not isinstance(bound, bool) and seen not in (None, "unbounded"):
        unit = points if query.items[0].type is Other.CLOCK else 1
        seen = seen if seen != "beyond" else top if sign > 0 else None
        assert seen is None or sign * bound >= sign * Fraction(seen, unit), f"the bound is beaten: {about}"
    return "proven" if is_proven else "unknown"


def against_failing_queries(seed):
    """Queries with a part that fails where n is 0, behind clock constraints that decide whether it is evaluated."""
    rng = random.Random(seed)
    network = Corner(seed, THEMES[seed % len(THEMES)])
    try:
        trial = Trial(seed, network.xta(), network.top, differences=network.differences, most=1000)
    except TooLarge:
        return Counter(skipped=1)

    def atom():
        return f"{rng.choice(network.clocks)} {rng.choice(['<', '<=', '>=', '>'])} @{rng.randrange(network.top)}@"

    def predicate():
        place = f"P.l{rng.randrange(len(network.templates[0].kinds))}"
        forms = [
            "{a} || {f}",
            "{a} || {b} || {f}",
            "({a} || {f}) && {p}",
            "{a} && {f} && {p}",
            "{p} && ({a} && {b} || {f})",
        ]
        return rng.choice(forms).format(a=atom(), b=atom(), f=f"1 / n {rng.choice('<>')} 0", p=place)

    for form in ("E<> {}", "A[] {}", "E<> ({}) && false", "sup{{{}}}: n", "inf{{{}}}: n", "E[] {}", "{} --> n > 0"):
        with eager_help() if rng.random() < 0.5 else nullcontext():
            trial.ask(form.format(predicate()), times=("integer", "auto"), threads=1)
    return trial.counts
