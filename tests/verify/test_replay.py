"""The replay takes the steps that are possible and the loops that can be repeated, and refuses all else."""

import random
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate, combinations, permutations, product

import pytest

import tacheck
from support.networks import FEATURES, Network, spell
from tacheck.base.errors import Source, Span
from tacheck.language.loading import load_text
from tacheck.language.typecheck.queries import check_predicate
from tacheck.model.interpreter.evaluate import Evaluator
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.network import Move
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.model.runs.run import state_of
from tacheck.render.text import trace_lines
from tacheck.verify.query.question import TRUE, Lasso, Reach
from tacheck.verify.witness.replay import NotARun, replay
from tacheck.verify.witness.timing import Gap, Timing

# Without the features that make a false guard matter, and without stopwatches.
PLAIN = [feature for feature in FEATURES if feature not in ("priorities", "receiver guards", "stopwatches")]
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
    """The next state or None, from the list of all that can happen."""
    if not moment.delays.admits(delay):
        return None
    fitting = [way for way in moment.transitions() if way.action == action and way.window.admits(delay)]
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


def replayed(semantics, hops):
    """None if it is refused. That includes a run that is cut short where the model fails."""
    with suppress(NotARun):
        run = replay(semantics, Path(hops, Outcome.FOUND, 1), Reach(TRUE))
        return None if run.error else [state_of(step.state) for step in run.steps]
    return None


def compare(semantics, rng, steps):
    past, states = [], []
    for moment, delay, action in walk(semantics, rng, steps):
        for tried in rng.sample(DELAYS[1:], 2):
            assert (replayed(semantics, [*past, Hop(tried, ())]) is not None) == moment.delays.admits(tried)
        for other in near_misses(moment, rng):
            after = outcome(moment, tried := rng.choice([delay, *DELAYS]), other)
            assert replayed(semantics, [*past, Hop(tried, other)]) == (after and [*states, after]), (past, tried, other)
        past.append(Hop(delay, action))
        states.append(outcome(moment, delay, action))


@pytest.mark.parametrize("feature", FEATURES)
def test_the_same_steps_are_possible(feature):
    for seed in range(6):
        rng = random.Random(f"{feature} {seed}")
        features = {feature, *rng.sample(FEATURES, 6), rng.choice(["binary", "broadcast"])}
        compare(semantics_of(spell(Network(rng.random(), features).xta())), rng, 8)


@pytest.mark.parametrize("seed", range(4))
def test_invariants_that_other_processes_disturb(seed):
    """The padding makes a run keep only the changes between most of its states."""
    compare(semantics_of(f"int padding[{100 * seed + 1}];" + ENTANGLED), random.Random(seed), 20)


def test_the_gaps_of_a_path_allow_the_same_delays():
    verdicts = set()
    for seed in range(100):
        rng = random.Random(seed)
        semantics = semantics_of(spell(Network(seed, rng.sample(PLAIN, 7)).xta()))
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


def goes_round(text, steps, loop, stay="true", trigger=None, divergent=False):
    """Each step is a delay and the number of an edge of the first process."""
    system = load_text(text, {}).system
    semantics, process = Semantics(system.network), system.network.processes[0]
    hops = [Hop(Fraction(delay), (Move(process, process.template.edges[edge]),)) for delay, edge in steps]
    assert replayed(semantics, hops), "the steps themselves are possible"
    predicates = (text and check_predicate(Span(Source("", text), 0, len(text)), system) for text in (stay, trigger))
    try:
        return bool(replay(semantics, Path(hops, Outcome.CYCLE, 1, loop), Lasso(*predicates, divergent)))
    except NotARun:
        return False


def looping(*edges, invariant="true", rest="system P;"):
    listed = ", ".join(f"a -> a {{ {edge} }}" for edge in edges)
    return f"""clock x, y, z; int[0,1] n; meta int laps; broadcast chan go;
        process P() {{ state a {{ {invariant} }}; init a; trans {listed}; }} {rest}"""


LAP, ONCE, DIVERGING = "guard x == 1; assign x = 0;", ([(1, 0)], 0), {"divergent": True}
LISTENER = "process Q() { state a, b; init a; trans a -> b { guard y >= 5; sync go?; }; } system P, Q;"
RIVAL = "process Q() { state a, b; init a; trans a -> b { guard y >= 5; }; } system P < Q;"
# y stays below 1, and each round takes some time.
SHRINKING = looping("guard x > 0 && y < 1; assign x = 0;"), [("1/2", 0), ("1/4", 0)], 1
# Each round takes a whole unit, but y is set ever sooner after x.
CONVERGING = (
    looping(LAP, "guard y < 1 && x > 0; assign y = 0;"),
    [("3/4", 1), ("1/4", 0), ("1/2", 1), ("1/2", 0)],
    2,
)
REPEATABLE = {
    "a clock that nothing reads": (looping(LAP), *ONCE, DIVERGING),
    "a counter": (looping("assign laps++;"), *ONCE, {}),
    "a clock beyond its constant": (looping(LAP), [(1, 0)] * 3, 2, {"stay": "y < 1 || y >= 1"}),
    "a trigger that runs out": (looping(LAP), [(1, 0)] * 2, 1, {"trigger": "y <= 5"}),
    "a difference that stays": (looping("guard y - x <= 0;"), *ONCE, DIVERGING),
    "a clock that is set before it is read": (looping("assign y = 0;", "guard y == 2;"), [(1, 0), (2, 1)], 0, {}),
    "ever smaller delays": (*SHRINKING, {}),
    "ever smaller gaps in rounds of one unit": (*CONVERGING, DIVERGING),
    "a stopwatch that stands": (looping(LAP, invariant="y' == 0 && y <= 5"), *ONCE, DIVERGING),
}
FORGED = {
    "a variable": (looping("assign n = 1;"), *ONCE, {}),
    "a counter that the query reads": (looping("assign laps++;"), *ONCE, {"stay": "laps < 5"}),
    "a guard that runs out": (looping("guard x == 1 && y <= 5; assign x = 0;"), *ONCE, {}),
    "an invariant that runs out": (looping(LAP, invariant="y <= 5"), *ONCE, {}),
    "a predicate that runs out": (looping(LAP), *ONCE, {"stay": "y <= 5"}),
    "a trigger within the loop": (looping(LAP), *ONCE, {"stay": "x == 0 || x == 1", "trigger": "x == 1"}),
    "a difference that runs out": (looping("guard x == 1 && y - x <= 5; assign x = 0;"), *ONCE, {}),
    "a receiver that wakes up": (looping("guard x == 1; sync go!; assign x = 0;", rest=LISTENER), *ONCE, {}),
    "a rival that wakes up": (looping(LAP, rest=RIVAL), *ONCE, {}),
    "a clock read before it is set": (looping("guard y < 2; assign y = 0;", "guard y == 2;"), [(1, 0), (2, 1)], 0, {}),
    "ever smaller delays, if time must diverge": (*SHRINKING, DIVERGING),
    "no delay, if time must diverge": (looping(""), [(0, 0)], 0, DIVERGING),
    "a stopwatch that falls behind": (looping("guard x - y <= 9;", invariant="y' == 0"), [(2, 0), (1, 0)], 1, {}),
    "a stopwatch that creeps": (
        looping("guard y < 1 && x > 0; assign x = 0, n = 1 - n;", invariant="y' == n"),
        [("1/4", 0)] * 4,
        2,
        {},
    ),
}


@pytest.mark.parametrize("case", [*REPEATABLE, *FORGED])
def test_a_loop_must_come_back_on_its_clocks(case):
    text, steps, loop, question = (REPEATABLE | FORGED)[case]
    assert goes_round(text, steps, loop, **question) == (case in REPEATABLE)


def random_edge(rng):
    terms = ["x", "y", "z", "x", "y", "z", "x - y", "z - x"]
    guards = [f"{rng.choice(terms)} {rng.choice(['<', '<=', '>=', '>'])} {rng.randrange(4)}" for _ in range(2)]
    updates = [f"{clock} = {rng.choice([0, 0, 1])}" for clock in rng.sample("xyz", rng.randrange(3))]
    return f"guard {' && '.join(guards[rng.randrange(2) :])}; assign {', '.join(updates) or 'n = 0'};"


@pytest.mark.parametrize("divergent", [False, True])
def test_a_loop_that_is_accepted_has_delays_for_many_more_rounds(divergent):
    """Each stretch of a random run is offered as a loop."""
    verdicts = Counter()
    for seed in range(50):
        rng = random.Random(seed)
        semantics = semantics_of(looping(*(random_edge(rng) for _ in range(3))))
        walked = [Hop(delay, action) for _, delay, action in walk(semantics, rng, 6)]
        for start, end in combinations(range(len(walked) + 1), 2):
            try:
                replay(semantics, Path(walked[:end], Outcome.CYCLE, 1, start), Lasso(TRUE, None, divergent))
            except NotARun:
                verdicts[False] += 1
                continue
            verdicts[True] += 1
            timing = Timing(semantics, Path(walked[:end] + walked[start:end] * 16, Outcome.FOUND, 1))
            assert replayed(semantics, timing.solve([Gap(end, timing.last, -4)] * divergent, 2).hops), seed
    assert min(verdicts[True], verdicts[False]) > 50


@pytest.mark.parametrize(
    ("guard", "fails"), [("x > 0 && x < 1", True), ("x > 1 && y < 1", False), ("x >= 1 && y < 1", False)]
)
def test_a_counter_fails_on_a_path_only_if_the_path_has_delays(guard, fails):
    """The search leaves the counter out, and may also ignore the guard."""
    text = f"""clock x, y; meta int[0,100000] n = 100000; process P() {{ state a, b, c; init a;
        trans a -> b {{ guard {guard}; }}, b -> c {{ assign n++; }}; }} system P;"""
    if fails:
        with pytest.raises(tacheck.RunError, match="n would be 100001") as raised:
            tacheck.loads(text).check("E<> P.c")
        assert raised.value.trace.steps[-1].time == Fraction(1, 2)
    else:
        assert tacheck.loads(text).check("E<> P.c").verdict is tacheck.Verdict.NOT_SATISFIED
