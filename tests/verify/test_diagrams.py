"""The operations on decision diagrams, against Python's own sets of tuples."""

import random
from functools import reduce
from itertools import product
from operator import and_, or_

import pytest

from tacheck.native.budget import Budget, LimitReached
from tacheck.native.jit.memory import Arena
from tacheck.verify.engines.sets import diagrams as module
from tacheck.verify.engines.sets.diagrams import Diagrams

SLOTS, BITS = 3, 3
NUMBERS = range(1 << BITS)
TUPLES = list(product(NUMBERS, repeat=SLOTS))


def new(slots=SLOTS, bits=BITS, pause=None, **limits):
    budget = Budget(**limits)
    diagrams = Diagrams(Arena(budget.pool), budget, slots - 1, bits, pause)
    diagrams.allowed = 0 if pause else 1 << 60
    return diagrams


def holding(diagrams, tuples):
    points = (reduce(and_, map(diagrams.equal, range(len(each)), each)) for each in tuples)
    return reduce(or_, points, diagrams.nothing)


def but(each, slot, number):
    return (*each[:slot], number, *each[slot + 1 :])


@pytest.mark.parametrize("seed", range(6))
def test_each_operation(seed):
    rng, diagrams = random.Random(seed), new()
    first, second = (set(rng.sample(TUPLES, rng.choice([1, 10, 100, 400]))) for _ in range(2))
    a, b = holding(diagrams, first), holding(diagrams, second)
    assert a & b is holding(diagrams, first & second) and a | b is holding(diagrams, first | second)
    assert a - b is holding(diagrams, first - second) and ~a is holding(diagrams, set(TUPLES) - first)
    assert (a <= b) == (first <= second) and a & b <= a
    for slot in range(SLOTS):
        shared = {but(each, slot, n) for each in first & second for n in NUMBERS}
        assert a.forget(slot, b) is holding(diagrams, shared)
        for upward in (False, True):
            spread = {but(t, slot, n) for t in first for n in NUMBERS if (n >= t[slot] if upward else n <= t[slot])}
            assert a.spread(slot, upward=upward) is holding(diagrams, spread)
            assert a.extreme(slot, greatest=upward) == (max if upward else min)(each[slot] for each in first)
    for slot, sign in product(range(1, SLOTS), (1, -1)):
        shifted = {but(each, slot, each[slot] + sign * each[0]) for each in first} & set(TUPLES)
        assert a.shift(slot, forward=sign > 0) is holding(diagrams, shifted)


@pytest.mark.parametrize("signs", [{1: 1}, {2: -1}, {1: 1, 2: -1}, {0: -1, 2: -1}, {0: 1, 1: -1, 2: 1}])
def test_sums(signs):
    diagrams = new()
    for bound in (-(1 << 70), -9, -3, -1, 0, 1, 6, 7, 13, 1 << 70):
        expected = [each for each in TUPLES if sum(sign * each[slot] for slot, sign in signs.items()) <= bound]
        assert diagrams.at_most(signs, bound) is holding(diagrams, expected)


def scattered(diagrams, count):
    rng = random.Random(1)
    return [tuple(rng.randrange(diagrams.largest) for _ in range(3)) for _ in range(count)]


def test_unused_nodes_are_freed_and_the_others_kept(monkeypatch):
    monkeypatch.setattr(module, "_FIRST_COLLECTION", 2000)
    monkeypatch.setattr(module, "_STRETCH", 500)
    diagrams = new(bits=30)
    tuples = scattered(diagrams, 600)
    kept = holding(diagrams, tuples[:10])
    for each in tuples:
        assert (holding(diagrams, [each]) <= kept) == (each in tuples[:10])
    assert kept is holding(diagrams, reversed(tuples[:10]))
    assert diagrams._table.nodes.count // 4 < 600 * 30


def test_an_operation_can_be_put_aside_and_goes_on_from_there():
    def pause():
        pauses.append(diagrams.steps)
        diagrams.allowed = diagrams.steps + (1 << 40 if len(pauses) == 1 else 2000)

    pauses, diagrams = [], new(bits=20, pause=pause)
    tuples = scattered(diagrams, 300)
    before = holding(diagrams, tuples)
    diagrams.allowed = diagrams.steps
    diagrams.charge(1)
    after = before.shift(1, forward=True)
    assert len(pauses) > 4
    assert after is holding(diagrams, [(d, x + d, y) for d, x, y in tuples if x + d <= diagrams.largest])


def test_a_full_table_is_a_limit():
    diagrams = new(bits=40, max_memory=500_000)
    with pytest.raises(LimitReached, match="memory ran out"):
        holding(diagrams, scattered(diagrams, 1000))
