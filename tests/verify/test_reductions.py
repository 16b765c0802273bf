"""One small model for each side condition of a reduction: without that condition, the answer would be wrong.

Most of these faults show in fewer than one random network in a hundred. tests/cases/time has more of them.
"""

import pytest

import tacheck
from support.differential import Subject, answer_of, eager_help
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.runs.run import Run, Taken
from tacheck.verify.analysis.bounds import ClockBounds
from tacheck.verify.proof.growth import can_grow_for_ever


def one(declarations, locations, edges, marks=""):
    first = locations.split(",")[0].split()[0]
    return f"{declarations} process P() {{ state {locations}; {marks} init {first}; trans {edges}; }} system P;"


def two(declarations, p, q, system="P, Q"):
    bodies = [f"state {places}; {marks} init a; trans {edges};" for places, marks, edges in (p, q)]
    return f"{declarations} process P() {{ {bodies[0]} }} process Q() {{ {bodies[1]} }} system {system};"


STEP = ("a, b", "", "a -> b { }")
TRAPS = {
    "a stopwatch runs on while waiting in the source, but not in the target": (
        one("clock x;", "a, b { x' == 0 }, c", "a -> b { }, b -> c { guard x == 2; }"),
        "E<> P.c",
        True,
    ),
    "firing early passes a moment that the run must avoid": (
        one("clock x;", "a { x <= 3 }, b", "a -> b { }"),
        "E[] !(P.b && x == 1)",
        True,
    ),
    "a liveness predicate bounds its clock from both sides": (
        one("clock x, y;", "a { y <= 3 }, b { y <= 3 }, c", "a -> b { assign x = 0; }, b -> c { guard y >= 3; }"),
        "P.b && x >= 2 --> x >= 4",
        True,
    ),
    "a long window is resumed, though its rest is covered by its start": (
        one(
            "clock x, y, z;",
            "a { x < 300 }, b, c",
            "a -> b { assign y = 0; }, b -> c { guard x == 301 && y > 100 && y < 101; }",
        ),
        "E<> P.c",
        True,
    ),
    "a variable bound is no multiple of the constants": (
        one(
            "clock x; int k = 8;", "a, b, c", "a -> b { guard x == k; assign k = 3, x = 0; }, b -> c { guard x == k; }"
        ),
        "inf{P.c}: x",
        (3, True),
    ),
    "a reset after an early return is not certain": (
        one(
            "clock x; bool skip = true; void f() { if (skip) return; x = 0; }",
            "a { x <= 3 }, b, c, d",
            "a -> b { guard x >= 3; }, b -> c { assign f(); }, c -> d { guard x <= 1; }",
        ),
        "E<> P.d",
        False,
    ),
    "a strict target has no least time": (one("clock x;", "a", "a -> a { }"), "inf{x > 2}: x", (2, False)),
    "only one of two expiring invariants has an exit": (
        two(
            "clock x, y;",
            ("a { x <= 2 }", "", "a -> a { guard x >= 2; assign x = 0; }"),
            ("a, b { y <= 1 }", "", "a -> b { assign y = 0; }, a -> a { }"),
        ),
        "A[] not deadlock",
        False,
    ),
    "no waiting for an exit where time is stopped": (
        one(
            "clock x;",
            "a { x <= 2 }, b { x <= 2 }",
            "a -> b { }, b -> a { guard x <= 0; }, b -> a { guard x >= 1; }",
            "urgent b;",
        ),
        "A[] not deadlock",
        False,
    ),
    "a committed location inherits no ceiling from an unbounded one": (
        one("clock x;", "a, b, c { x <= 2 }", "a -> b { }, b -> c { }, c -> a { assign x = 0; }", "commit b;"),
        "A[] not deadlock",
        False,
    ),
    "... nor one below the value that the clock is set to": (
        one(
            "clock x;",
            "a { x <= 2 }, b, c { x <= 2 }",
            "a -> b { assign x = 0; }, a -> b { assign x = 3; }, b -> c { }, c -> a { }",
            "commit b;",
        ),
        "A[] not deadlock",
        False,
    ),
    "a write after an early return is not certain": (
        one(
            "int k, n; bool skip = true; void f() { if (skip) return; k = 0; }",
            "a, b, c",
            "a -> b { assign k = 1; }, b -> c { assign f(), n = k; }",
        ),
        "E<> n == 1",
        True,
    ),
    "a write does not commute with a read": (
        two("int n;", ("a, b", "", "a -> b { guard n == 1; }"), ("a, b", "", "a -> b { assign n = 1; }")),
        "E<> P.b",
        True,
    ),
    "... nor with an invariant": (
        two("int n;", ("a, b { n == 1 }", "", "a -> b { }"), ("a, b", "", "a -> b { assign n = 1; }")),
        "E<> P.b",
        True,
    ),
    "nothing commutes with leaving a committed location": (
        two("", STEP, ("a, b", "commit a;", "a -> b { }")),
        "E<> P.b",
        True,
    ),
    "... nor with a higher priority": (two("", STEP, STEP, "P < Q"), "E<> P.b", True),
    "... nor with a clock": (
        two("clock x;", ("a, b", "", "a -> b { guard x >= 2; }"), ("a { x <= 1 }, b", "", "a -> b { }")),
        "E<> P.b",
        True,
    ),
    "a liveness run needs each order": (two("", STEP, STEP), "E[] P.b imply Q.b", True),
    "... even if every run ends": (
        two("", ("a, b", "urgent a;", "a -> b { }"), ("a, b", "urgent a;", "a -> b { }")),
        "E[] P.b imply Q.b",
        True,
    ),
    "a receiver's upper bound is a lower bound for staying out": (
        two(
            "clock x, y; broadcast chan go;",
            ("a, b { y <= 0 }, c", "", "a -> b { assign y = 0; }, b -> c { sync go!; }"),
            ("a, b", "", "a -> b { guard x <= 3; sync go?; }"),
        ),
        "E<> P.c && Q.a",
        True,
    ),
    "a receiver's guard cannot be closed": (
        two(
            "clock x; broadcast chan go;",
            ("a, b", "", "a -> b { sync go!; }"),
            (
                "a, b",
                "",
                "a -> b { guard x < 1; sync go?; }, a -> b { guard x > 1; sync go?; },"
                "a -> b { guard x == 1; sync go?; }",
            ),
        ),
        "E<> P.b && Q.a",
        False,
    ),
    "a clock with only upper bounds is not better for being small, if it is measured": (
        one(
            "clock x, y;",
            "a { x <= 3 }, b { x <= 9 }, c { x <= 9 }",
            "a -> b { guard y >= 1; }, b -> c { }",
            "urgent b, c;",
        ),
        "sup{P.c}: x",
        (3, True),
    ),
    "... nor if a later guard bounds it": (
        one("clock x;", "a { x <= 7 }, b, c", "a -> b { }, b -> c { guard x <= 10; }", "urgent b;"),
        "sup{P.b}: x",
        (7, True),
    ),
    "a difference depends on a clock up to the value that the other is set to": (
        one(
            "clock x, y;",
            "a, b, c, d",
            "a -> b { guard y >= 0; }, b -> c { assign y = 50; }, c -> d { guard x - y >= 2; }",
            "urgent b, c;",
        ),
        "E<> P.d",
        True,
    ),
    "a location in one alternative says nothing of the clock in another": (
        one("clock x; int n;", "a, b, c", "a -> b { guard x >= 2; assign n = 1; }"),
        "E<> P.c || n == 1 && x <= 1",
        False,
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_trap(name):
    text, query, expected = TRAPS[name]
    assert answer_of(tacheck.loads(text).check(query, timeout=20)) == expected
    with eager_help():
        assert answer_of(tacheck.loads(text).check(query, timeout=20)) == expected


REGION_TRAPS = {
    "the order of fractions that is found first is the wrong one": one(
        "clock x, y;",
        "a, m, n, goal, detour",
        """a -> m { guard x > 0; assign y = 0; }, a -> detour { }, detour -> m { guard y > 0; assign x = 0; },
        m -> n { guard x > 0 && x < 1 && y > 0 && y < 1; }, n -> goal { guard y >= 1 && x < 1; }""",
    ),
    "a region can cover the next one": one(
        "clock x, y, z;",
        "a, b { y <= 9 }, c, goal",
        """a -> b { guard x > 0 && x < 1; assign y = 0; }, b -> c { assign z = 0; },
        c -> goal { guard x == 6 && z <= 1; }""",
    ),
}


@pytest.mark.parametrize("name", REGION_TRAPS)
def test_trap_for_regions(name):
    """Asked of the region search itself, since the closure would find these runs first."""
    subject = Subject(REGION_TRAPS[name])
    assert (3,) in subject.stored_cells("regions")


def test_a_covered_state_still_counts_for_the_shortest_run():
    """So many states are one step away that some of them still wait when those that cover them arrive."""
    edges = """a -> c { select i : int[0,30000]; guard x >= 5; assign k = i; },
        c -> c { assign k = (k + 9973) % 30001, x = 0; },
        c -> goal { guard x <= 9 && k == WANTED; }"""
    for wanted in range(0, 30000, 6000):
        model = tacheck.loads(one(f"clock x; int k; const int WANTED = {wanted};", "a, c, goal", edges))
        assert len(model.check("E<> P.goal", trace="shortest").trace.steps) == 2


def test_a_cycle_before_the_last_reset_does_not_make_a_clock_grow():
    subject = Subject(one("clock x;", "a, b", "a -> a { }, a -> b { assign x = 0; }"))
    semantics = Semantics(subject.system.network)
    bounds = ClockBounds(1, [0], {}, {}, {}, set(), 0, {}, largest=0, measured=0, measured_only_grows=False)
    state, steps = semantics.initial(), []
    for edge in (0, 0, 1):
        moment = semantics.at(state)
        transition = moment.transitions()[edge]
        state = moment.after(1, transition)
        steps.append(Taken(1, transition, state))
    assert can_grow_for_ever(Run(semantics.initial(), steps[:2]), bounds)
    assert not can_grow_for_ever(Run(semantics.initial(), steps), bounds)


def test_a_kept_search_does_not_serve_a_query_about_what_it_forgot():
    model = tacheck.loads(one("int k;", "a, b", "a -> b { assign k = 1; }"))
    with eager_help():
        assert not answer_of(model.check("E<> false")) and answer_of(model.check("E<> k == 1"))
