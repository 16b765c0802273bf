"""The replay keeps what a step leaves untouched. It must take and refuse exactly what the plain interpreter does."""

import random
from fractions import Fraction
from itertools import accumulate, permutations, product

import pytest

import tacheck
from support.networks import FEATURES, Network, spell
from tacheck.language.loading import load_text
from tacheck.model.interpreter.evaluate import Evaluator
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.network import Move
from tacheck.model.runs.cursor import Cursor
from tacheck.model.runs.history import state_of
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.render.text import trace_lines
from tacheck.verify.witness.timing import Timing

DELAYS = [0, Fraction(1, 2), 1, 2, 3]
# Invariants that others disturb: through a bound, a shared clock, a difference, and rates that disagree.
ENTANGLED = """
clock x, y, z; int[0,3] limit = 2, turn; int[0,1] a[2], b[2] = {1, 0}; meta int[0,3] spare; broadcast chan go[2];
process P() { state s { x <= limit + a[0] && y' == turn % 2 }, t { x - z <= 1 }; init s;
    trans s -> t { }, t -> s { assign a = b, spare = 2; }, s -> s { guard a == b; sync go[turn % 2]?; assign y = 1; }; }
process Q() { state s { y <= 3 }, t { y' == turn % 2 && z < 3 }; init s;
    trans s -> t { sync go[0]!; }, t -> s { assign x = 1, b[0] = 1 - b[0]; }, s -> s { assign y = 0, z = 0; }; }
process R() { state s; init s;
    trans s -> s { select n : int[0,3]; assign limit = n; }, s -> s { assign turn = (turn + 1) % 4; },
          s -> s { guard y > 1; sync go[1]!; assign x = 0; }; }
system P, Q, R;"""
RING = """
const int N = 1; chan pass[N + 1];
process First() { state a, b; init a; trans a -> b { sync pass[0]!; }; }
process Node(const int[1,N] me) { clock x; state idle { x <= 1000 }, holding { x <= 2 }; init idle;
    trans idle -> holding { sync pass[me - 1]?; assign x = 0; }, holding -> idle { guard x >= 1; sync pass[me]!; }; }
system First, Node;"""


def semantics_of(text):
    return Semantics(load_text(text, {}).system.network)


def outcome(moment, delay, action):
    """The plain interpreter's next state, or None."""
    if not moment.delays.admits(delay):
        return None
    fitting = [transition for transition in moment.transitions(action) if transition.window.admits(delay)]
    return moment.after(delay, fitting[0]) if fitting else None


def walk(semantics, rng, steps):
    """Each moment of a random run, with the delay and action that leave it."""
    moment = semantics.at(semantics.initial())
    for _ in range(steps):
        ways = [(d, t) for t in moment.transitions() for d in [*DELAYS, t.window.earliest()] if t.window.admits(d)]
        if not ways:
            return
        delay, transition = rng.choice(ways)
        yield moment, delay, transition.action
        moment = semantics.at(moment.after(delay, transition))


def near_misses(moment, rng):
    """Every action that guards allow, whatever else forbids it; those with a receiver less; and arbitrary ones."""
    actions = [tuple(offer.move for offer in offers) for offers, _ in moment.candidates()]
    actions += [action[:at] + action[at + 1 :] for action in actions for at in range(len(action))]
    offered = [offer.move for offer in moment.offers]
    anywhere = [Move(p, e, s) for p in moment.network.processes for e in p.template.edges for s in e.selections()]
    arbitrary = [*permutations(offered, 2), *permutations(offered[:4], 3), *zip(anywhere)]
    return list(dict.fromkeys(filter(None, actions + rng.sample(arbitrary, min(len(arbitrary), 12)))))


def compare(semantics, rng, steps):
    past, cursor, recorded = [], Cursor(semantics), []

    def after_waiting(delay):
        fresh = Cursor(semantics)
        assert all(fresh.wait(waited) and fresh.take(action) for waited, action in past)
        return fresh if fresh.wait(delay) else None

    for moment, delay, action in walk(semantics, rng, steps):
        for tried in rng.sample(DELAYS, 2):
            probe = after_waiting(tried)
            assert bool(probe) == moment.delays.admits(tried)
            for other in near_misses(moment, rng) if probe else ():
                taken = probe.take(other)
                assert (taken and state_of(taken[1])) == outcome(moment, tried, other), (past, tried, other)
                probe = after_waiting(tried) if taken else probe
        assert cursor.wait(delay)
        recorded.append((cursor.take(action)[1], outcome(moment, delay, action)))
        past.append((delay, action))
    assert all(state_of(snapshot) == state for snapshot, state in recorded)


@pytest.mark.parametrize("feature", FEATURES)
def test_the_same_steps_are_possible(feature):
    for seed in range(12):
        rng = random.Random(f"{feature} {seed}")
        features = {feature, *rng.sample(FEATURES, 6), rng.choice(["binary", "broadcast"])}
        compare(semantics_of(spell(Network(rng.random(), features).xta())), rng, 8)


@pytest.mark.parametrize("seed", range(4))
def test_invariants_that_other_processes_disturb(seed):
    compare(semantics_of(ENTANGLED), random.Random(seed), 25)


def test_the_gaps_of_a_path_allow_the_same_delays():
    """Without the features that make a false guard matter, and without stopwatches."""
    plain = [feature for feature in FEATURES if feature not in ("priorities", "receiver guards", "stopwatches")]
    verdicts = set()
    for seed in range(100):
        rng = random.Random(seed)
        semantics = semantics_of(spell(Network(seed, rng.sample(plain, 7)).xta()))
        hops = [Hop(delay, action) for _, delay, action in walk(semantics, rng, 5)]
        gaps = Timing(semantics, Path(hops, Outcome.FOUND, 1)).gaps
        for changed, other in product(range(len(hops)), DELAYS):
            delays = [other if number == changed else hop.delay for number, hop in enumerate(hops)]
            state, times = semantics.initial(), [0, *accumulate(delays)]
            for delay, hop in zip(delays, hops, strict=True):
                state = state and outcome(semantics.at(state), delay, hop.action)
            rooms = [(gap.most - times[gap.a] + times[gap.b], gap.strict) for gap in gaps]
            assert all(room > 0 if strict else room >= 0 for room, strict in rooms) == bool(state), seed
            verdicts.add(bool(state))
    assert verdicts == {True, False}


@pytest.mark.parametrize("query", ["E<> Node(N).holding", "Node(N).holding --> false"])
def test_the_trace_of_a_ring_takes_evaluations_in_proportion(query, monkeypatch):
    def evaluations(count):
        model, calls, require = tacheck.loads(RING, {"N": count}), [], Evaluator.require
        with monkeypatch.context() as patch:
            patch.setattr(Evaluator, "require", lambda *arguments: calls.append(1) or require(*arguments))
            trace = model.check(query).trace
            assert list(trace_lines(trace))
        return len(calls), len(trace.steps)

    (few, _), (many, steps) = evaluations(10), evaluations(100)
    assert many < 12 * few and steps >= 100
