"""Holds `bounds` queries against the region graph. The check takes a seed, as those of differential.py do."""

import math
import random
import re
from collections import Counter
from contextlib import nullcontext

from support.corners import THEMES, Corner
from support.differential import top_of
from support.interleavings import Interleavings
from support.locks import Locks
from support.networks import Network, spell
from support.oracle import Oracle, TooLarge
from support.subject import Subject, eager_help
from support.twins import Twins
from tacheck.base.errors import RunError
from tacheck.model.network import Kind
from tacheck.model.types import Other
from tacheck.verify.result import Verdict


def halves_of(value, top, *, scale=1, step=1):
    """Twice each value up to `top`, with an odd number for the fractions between two; and whether there are more."""
    halves, is_beyond = set(), False
    for (low, high), (has_low, has_high) in zip(value.value or (), value.attained or (), strict=True):
        assert low % scale == 0 and (high == "unbounded" or high % scale == 0)
        last = math.inf if high == "unbounded" else 2 * high // scale - (not has_high)
        halves.update(range(2 * low // scale + (not has_low), min(last, 2 * top) + 1, step))
        is_beyond |= last > 2 * top
    return halves, is_beyond


def _judge(text, formula, oracle, scale, options, counts):
    subject = Subject(spell(text, scale))
    query, result = Subject(spell(text)).query(spell(formula)), subject.check(spell(formula, scale), **options)
    values, fails = oracle.all_values(query)
    about = f"\n{subject.text}\n{spell(formula, scale)} {options}\n{sorted(values)}\n{result.values or result.reason}"
    if fails or result.error:
        assert fails and isinstance(result.error, RunError), about
        return "failures"
    counts.update(name for name in ("symmetry", "partial order") if f"by {name}," in (result.proof or ""))
    is_clock = query.items[0].type is Other.CLOCK
    top = oracle.top if is_clock else 10
    grows = is_clock and oracle.expect(query.but(kind=Kind.SUP)).answer[0] == "unbounded"
    if result.verdict is Verdict.UNKNOWN:
        if "endlessly many" in result.reason or "no end to them" in result.reason:
            assert grows or (oracle.differences and max(values) > top), about
            return "endlessly many" if "endlessly" in result.reason else "no end found"
        assert options["engine"] == "sets" and "grid" in result.reason, about
        return "off the grid"
    assert result.dense or not oracle.dense, about
    expected = {math.floor(value) + math.ceil(value) for value in values if value <= top}, any(v > top for v in values)
    step = 1 if is_clock and oracle.dense else 2
    assert halves_of(result.values[0], top, scale=scale if is_clock else 1, step=step) == expected, about
    intervals = result.values[0].value or ()
    assert (bool(intervals) and intervals[-1][1] == "unbounded") == grows, about
    return "unbounded" if grows else "several intervals" if len(intervals) > 1 else "one or none"


def against_intervals(seed):
    rng = random.Random(seed)
    if seed % 3 == 2:  # nothing sets z, so it shows at which times something happens
        network = Locks(seed // 3)
        differences, top = network.differences, 3 if network.differences else 7
        places = [f"P{'(0)' * (network.theme == 'twins')}.l{n}" for n in range(len(network.templates[0].kinds))]
        own = "P(0).c" if network.theme == "twins" else "x"
        formulas = [f"bounds{{{rng.choice(places)} && {own} {op} @{rng.randrange(2)}@}}: z" for op in ("==", ">")]
    elif seed % 3:
        network = Corner(seed, rng.choice([*THEMES, *["growth"] * 5]))
        differences, top = network.differences, network.top + 4 * (not network.differences)
        clock = network.clocks[-1]
        formulas = [
            network.question("bounds"),
            f"bounds{{P.l{rng.randrange(3)} && x == @{rng.randrange(2)}@}}: {clock}",
        ]
    else:
        network = Network(seed, Network(seed).features - {"stopwatches"})
        differences, top = "differences" in network.features, top_of(network)
        formulas = [f"bounds{{{network.predicate(1)}}}: {item}" for item in ("n", rng.choice(network.clocks))]
    text = "clock z;" * isinstance(network, Locks) + network.xta()
    return _judged(rng, text, formulas, top, differences=differences, eagerness=0.3)


def against_intervals_with_reductions(seed):
    """On the networks that are aimed at symmetry and at partial order. Nothing sets `now`."""
    network = Twins(seed // 2 * 2) if seed % 2 else Interleavings(seed // 2)
    extremes = (re.match(r"(?:sup|inf)(\{.*\}): (.*)", formula) for formula in network.queries())
    formulas = [f"bounds{found[1]}: {item}" for found in extremes if found for item in (found[2], "now")]
    if re.search("' ==|meta ", network.xta()):
        return Counter(skipped=1)
    return _judged(random.Random(seed), "clock now;" + network.xta(), formulas, network.top + 1, eagerness=1)


def _judged(rng, text, formulas, top, *, differences=False, eagerness):
    counts = Counter()
    try:
        model = Subject(spell(text)).system.network
        dense, whole = (Oracle(model, top, dense=dense, differences=differences, most=3000) for dense in (True, False))
        for formula in formulas:
            for engine in ("states", "sets"):
                with eager_help() if rng.random() < eagerness else nullcontext():
                    options = {"engine": engine, "threads": 1, "reduced": rng.random() < 0.85}
                    kind = _judge(text, formula, dense, rng.choice([1, 1, 3]), options | {"time": "dense"}, counts)
                    counts[kind] += 1
                    _judge(text, formula, whole, 1, options | {"time": "integer"}, counts)
    except TooLarge:
        counts["skipped"] += 1
    return counts
