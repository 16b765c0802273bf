"""For each premise of each argument, a model on which a search would prove something false without it."""

import importlib
import pkgutil
import re
from unittest.mock import ANY

import pytest

import tacheck
from support.subject import Subject, eager_help
from tacheck.base.record import Record
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.runs.run import Run
from tacheck.verify import proof
from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.engines.sets.valuations import Valuations
from tacheck.verify.proof import conclude as concluding
from tacheck.verify.proof import depth, one_processor, punctuality, reductions, slipping
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import FALSE, Lasso, Optimise, TimeLock, Values
from tacheck.verify.query.spec import Clocks, Reduction, Relaxation, Spec
from tacheck.verify.witness.replay import replay
from verify.test_reductions import STEP, one, two

GAP = one("clock x;", "a, b", "a -> b { guard x > 3 && x < 4; }")
IDLE = one("clock x;", "a", "a -> a { }")
# z adds up the same delay twice, so it is 1 only if that delay is 1/2.
HALF = one(
    "clock x, y, z;",
    "a { x <= 1 }, b { x <= 1 && z' == 0 }, c { y <= 1 }, goal",
    "a -> b { assign y = 0; }, b -> c { guard x == 1; }, c -> goal { guard y == 1 && z == 1; }",
)
# Three equal delays add up to 1.
THIRD = one(
    "clock x, y, z; int n;",
    "a { x <= 1 }, b { x <= 1 && z' == 0 }, c { y <= 1 }, goal",
    """a -> b { assign y = 0; }, b -> c { guard x == 1; assign x = 0; },
    c -> b { guard y == 1 && n == 0; assign y = 0, n = 1; }, c -> goal { guard y == 1 && z == 1 && n == 1; }""",
)
NINE_STEPS = one("clock x, y; int n;", "a", "a -> a { guard n < 9 && y > 0 && x <= 1; assign y = 0, n++; }")
ON_GRID = {"clocks": Clocks.GRID, "fineness": 2}
STRICT_TRIGGER = one(
    "clock x, y;",
    "a { x <= 1 }, b { x <= 1 }, c",
    "a -> b { assign y = 0; }, b -> c { guard x == 1 && y == 0; }, c -> c { }",
)
THREE_LAPS = one("clock x, y;", "a { y <= 3 }, b", "a -> a { guard x >= 1; assign x = 0; }, a -> b { }")
URGENT_STEP = ("a, b", "urgent a;", "a -> b { }")
TWO_MOMENTS = one("clock x;", "a, b", "a -> b { guard x == 1; }, a -> b { guard x == 2; }", "urgent b;")
SPIN = ("a", "", "a -> a { }")
SHIELDED = one("clock x; int n;", "a", "a -> a { }")
SHIELDING = "sup{x <= 1 || x >= 2 || 1 / n > 0}: n"
# No action is ever possible, and a stopwatch that is compared keeps digitization out.
QUIET = one("clock x, w; int n;", "a { w' == 0 && w <= 1 }, b", "b -> a { }")
BLOCKED_BUT_BETWEEN = two("clock x;", STEP, ("a, b", "", "a -> b { guard x <= 1; }, a -> b { guard x >= 2; }"), "P < Q")
PAUSE = "w' == 0 && w <= 1"
MISSES_ITS_MOMENT = one("clock x;", "a { x <= 3 }, b", "a -> b { guard x == 1; }")
BLOCKS_IF_CLOSED = two(
    "clock y, z; int v;",
    ("a, b { y' == 0 }, goal", "", "a -> b { guard y > 0 && y < 1; assign v = 1; }, b -> goal { guard v == 1; }"),
    ("a, h { z < 3 }", "", "a -> h { guard v == 1; assign z = 3, v = 2; }"),
    "P < Q",
)
TIED = {"offsets": True}
COARSE = {"closed": True, "step": 1}
SLIPS = {"offsets": True, "slips": True}
# It takes two steps within one time unit. u runs until the first, and v between the two.
TWO_STEPS = one("clock t, u, v;", "a { v' == 0 }, b { u' == 0 && t <= 1 }, c", "a -> b { }, b -> c { }", "urgent c;")
BOTH_TAKE_TIME = TWO_STEPS.replace("b { }", "b { guard u > 0; }").replace("c { }", "c { guard v > 0; }")
TIME_LOCK = "E<> true"  # stands for the question whether there is one
CHOOSING = {"dominance": True, "seeks_exits": True}
LATE = ", c -> c { guard x > 9; }"
NEVER_LATE = one("clock x; int n;", "a, c", "a -> a { }" + LATE)


def late(text):
    """With one more process, whose strict guard is never met."""
    return text.replace("system ", "process R() { state a, c; init a; trans c -> c { guard x > 9; }; } system R, ")


def broadcast(*guards):
    receives = ", ".join(f"a -> b {{ guard {guard}; sync go?; }}" for guard in guards)
    return two("clock x; broadcast chan go;", ("a, b", "", "a -> b { sync go!; }"), ("a, b", "", receives))


def everything(subject):
    return frozenset(atom.node for atom in subject.verifier.prepared.facts.usage.atoms)


# The model, the query, its true answer, and the search.
CASES = {
    "digitization.no_compared_stopwatch": (HALF, "E<> P.goal", True, {}),
    "digitization.STRICT_BOUNDS": (GAP, "E<> P.b", True, {}),
    "digitization.GUARDED_RECEIVERS": (broadcast("x <= 1", "x >= 2"), "E<> P.b && Q.a", True, {}),
    "digitization.TIMED_PRIORITIES": (BLOCKED_BUT_BETWEEN, "E<> P.b && Q.a", True, {}),
    "digitization.one_way_target": (IDLE, "A[] x <= 2 || x >= 3", False, {}),
    "digitization.closed_where_measured": (IDLE, "inf{x > 2}: x", 2, {}),
    "digitization.closed_trigger": (STRICT_TRIGGER, "P.a && x > 0 --> P.c", False, {"seeks_exits": True}),
    "digitization.closed_stay": (
        one("clock x;", "a { x <= 1 }, b, c", "a -> b { }, b -> b { }", "urgent b;"),
        "E[] P.a || x > 0 && x < 1",
        True,
        {"seeks_exits": True},
    ),
    "digitization.no_list_of_clock_values": (TWO_MOMENTS, "bounds{P.b}: x", ((1, 1), (2, 2)), {"cap": 9}),
    "closure.no_list_of_clock_values": (TWO_MOMENTS, "bounds{P.b}: x", ((1, 1), (2, 2)), {"closed": True, "cap": 9}),
    "digitization.no_shielded_failure": (SHIELDED, SHIELDING, "error", {}),
    "closure.no_shielded_failure": (SHIELDED, SHIELDING, "error", {"closed": True}),
    "punctuality.one_way_target": (QUIET, "E<> x > 2 && x < 3", True, {}),
    "punctuality.closed_where_measured": (QUIET, "inf{x > 2}: x", 2, {}),
    "punctuality.no_shielded_failure": (QUIET, SHIELDING, "error", {}),
    "punctuality.no_list_of_clock_values": (QUIET, "bounds{x <= 1 || x == 2}: x", ((0, 1), (2, 2)), {"cap": 9}),
    "punctuality.waits_end_at_whole_times": (QUIET.replace("w <= 1", "w <= 1 && x < 1"), "E<> x > 0", True, {}),
    "punctuality.deadlock_is_the_only_strict_bound": (MISSES_ITS_MOMENT, "E<> P.a && deadlock && x < 2", True, {}),
    "one_processor.closing_only_adds_runs": (BLOCKS_IF_CLOSED, "E<> P.goal", True, {**TIED, "closed": True}),
    "slipping.closing_only_adds_runs": (BLOCKS_IF_CLOSED, "E<> P.goal", True, {**SLIPS, "closed": True}),
    "offsets.no_differences": (
        one("clock x, y;", "a, b, c", "a -> b { assign y = 0; }, b -> c { guard x - y <= 1 && x >= 3; }"),
        "E<> P.c",
        True,
        TIED,
    ),
    "one_processor.one_strict_bound_in_the_target": (TWO_STEPS, "E<> P.c && u > 0 && v > 0", True, TIED),
    "one_processor.no_shielded_failure": (QUIET, SHIELDING, "error", TIED),
    "slipping.closed_target": (QUIET, "E<> x > 2 && x < 3", True, SLIPS),
    "slipping.no_shielded_failure": (QUIET, SHIELDING, "error", SLIPS),
    **{
        f"{argument}.{feature}": (
            text.replace("clock x;", "clock x, w;").replace("state a,", f"state a {{ {PAUSE} }},", 1),
            *rest,
            search,
        )
        for argument, search in (("one_processor", TIED), ("slipping", SLIPS))
        for feature, (text, *rest) in {
            "GUARDED_RECEIVERS": (broadcast("x <= 1", "x >= 2"), "E<> P.b && Q.a", True),
            "TIMED_PRIORITIES": (BLOCKED_BUT_BETWEEN, "E<> P.b && Q.a", True),
        }.items()
    },
    "boxes.no_shielded_failure": (
        one("clock x, y; int n;", "a, b, c", "a -> b { assign y = 0; }, b -> c { guard x == 1; }", "urgent c;"),
        "sup{P.c && (y <= 0 || 1 / n > 0)}: n",
        "error",
        {"boxes": True},
    ),
    "coarsening.stopwatches_have_no_lower_bound": (
        one("clock x, w;", "a { x <= 1 }, b { w' == 0 }, c", "a -> b { }, b -> c { guard w >= 1; }"),
        "E<> P.c",
        True,
        COARSE,
    ),
    "coarsening.clocks_are_set_to_points": (
        one(
            "clock x, y;",
            "a, b { x <= 2 }, c",
            "a -> b { assign x = 1, y = 0; }, b -> b { assign x = 1; }, b -> c { guard y >= 2; }",
        ),
        "E<> P.c",
        True,
        {**COARSE, "step": 2},
    ),
    "coarsening.nothing_negated": (BLOCKS_IF_CLOSED.replace("{ y' == 0 }", ""), "E<> P.goal", True, COARSE),
    "coarsening.no_shielded_failure": (QUIET, "E<> (x <= 1 || x >= 2 || 1 / n > 0) && P.b", "error", COARSE),
    "untaken.closed_invariants": (
        one("clock x;", "a { x < 1 }, c", "a -> a { }, c -> c { guard x < 1; }"),
        "E<> x > 0",
        True,
        {},
    ),
    "untaken.one_way_guards": (GAP, "E<> P.b", True, {}),
    "untaken.everything_is_explored": (
        one("clock x;", "a, b, c", "a -> b { }, b -> c { guard x > 0; }", "urgent b;"),
        "inf{P.c || P.a && x >= 1}: x",
        0,
        {},
    ),
    "untaken.no_deadlock_is_sought": (
        one(
            "clock x;",
            "a { x <= 1 }, b, c",
            "a -> b { }, b -> a { guard x <= 0; }, b -> a { guard x >= 1; }" + LATE,
            "urgent b;",
        ),
        "A[] not deadlock",
        False,
        {},
    ),
    "untaken.one_way_target": (NEVER_LATE, "A[] x <= 2 || x >= 3", False, {}),
    "untaken.closed_where_measured": (NEVER_LATE, "sup{x < 2}: x", 2, {"cap": 9}),
    "untaken.no_shielded_failure": (NEVER_LATE, SHIELDING, "error", {}),
    "untaken.STOPWATCHES": (
        HALF.replace("z == 1; }", "z == 1; }, goal -> goal { guard x > 9; }"),
        "E<> P.goal",
        True,
        {},
    ),
    "untaken.GUARDED_RECEIVERS": (late(broadcast("x <= 1", "x >= 2")), "E<> P.b && Q.a", True, {}),
    "untaken.TIMED_PRIORITIES": (late(BLOCKED_BUT_BETWEEN), "E<> P.b && Q.a", True, {}),
    "closure.STOPWATCHES": (HALF, "E<> P.goal", True, {"closed": True}),
    "closure.nothing_negated": (broadcast("x < 1", "x > 1"), "E<> P.b && Q.a", True, {"closed": True}),
    "regions.STOPWATCHES": (HALF, "E<> P.goal", True, {"clocks": Clocks.REGIONS}),
    "untimed.untimed_model": (GAP, "E<> P.b", True, {}),
    "untimed.untimed_query": (IDLE, "E<> x > 3 && x < 4", True, {}),
    "exits.STOPWATCHES": (
        one("clock x;", "a { x <= 2 && x' == 0 }", "a -> a { guard x >= 2; }"),
        "A[] not deadlock",
        False,
        {"seeks_exits": True},
    ),
    "exits.GUARDED_RECEIVERS": (
        two(
            "clock x; broadcast chan go; int n;",
            ("a", "", "a -> a { sync go!; }"),
            ("a, b { n == 1 }", "", "a -> b { guard x >= 1; sync go?; }"),
        ),
        "A[] not deadlock",
        False,
        {"seeks_exits": True},
    ),
    "witness.cycle_returns_to_itself": (THREE_LAPS, "A<> P.b", True, {"dominance": True}),
    "witness.cycle_obeys_all_constraints": (
        one("clock x, y;", "a { x <= 1 }, b", "a -> a { guard x >= 1 && y <= 3; assign x = 0; }, a -> b { }"),
        "A<> P.b",
        True,
        {"ignored": lambda subject: {node for node in everything(subject) if node.span.text == "y <= 3"}},
    ),
    "growth.all_constants_are_known": (
        one("clock x;", "a { x <= 50 }", "a -> a { }"),
        "sup: x",
        50,
        {"ignored": everything, "cap": 10},
    ),
    "grid.STOPWATCHES": (THIRD, "E<> P.goal", True, ON_GRID),
    "grid.STRICT_BOUNDS": (NINE_STEPS, "E<> n == 9", True, ON_GRID),
    "grid.GUARDED_RECEIVERS": (
        two(
            "clock x, y; int n; broadcast chan go;",
            ("a", "", "a -> a { guard n < 9 && x <= 1; sync go!; assign y = 0, n++; }"),
            ("a, b", "", "a -> b { guard y <= 0; sync go?; }"),
        ),
        "E<> n == 9 && Q.a",
        True,
        ON_GRID,
    ),
    "grid.TIMED_PRIORITIES": (
        two(
            "clock x, y; int n;",
            ("a", "", "a -> a { guard n < 9 && x <= 1; assign y = 0, n++; }"),
            ("a", "", "a -> a { guard y <= 0; }"),
            "P < Q",
        ),
        "E<> n == 9",
        True,
        ON_GRID,
    ),
    "grid.closed_stay": (
        one("clock x, y; int n;", "a, b", "a -> b { guard n < 9; }, b -> a { assign y = 0, n++; }", "urgent b;"),
        "E[] n == 9 || x < 1 && (P.a || y > 0)",
        True,
        ON_GRID,
    ),
    "grid.fine_enough": (IDLE, "E<> x > 3 && x < 4", True, {"clocks": Clocks.GRID}),
    "depth.STOPWATCHES": (THIRD, "E<> P.goal", True, {"clocks": Clocks.GRID, "fineness": 6}),
    "skipping.STOPWATCHES": (
        one("clock x;", "a, b { x' == 0 }, c", "a -> b { }, b -> c { guard x == 2; }"),
        "E<> P.c",
        True,
        {"skipping": True},
    ),
    "skipping.untimed_stay": (
        one("clock x;", "a { x <= 3 }, b", "a -> b { }"),
        "E[] P.a || x >= 2 || x <= 0",
        True,
        {"skipping": True, "seeks_exits": True},
    ),
    "commuting.PRIORITIES": (two("", STEP, STEP, "P < Q"), "E<> P.b", True, {"commuting": True}),
    "commuting.Lasso": (
        two("", URGENT_STEP, ("a, b, c", "", "a -> b { }, b -> c { }")),
        "E[] (P.b imply Q.b) && !Q.c",
        True,
        {"commuting": True},
    ),
    "persistence.PRIORITIES": (
        two(
            "broadcast chan go; chan priority default < go;",
            ("a, b", "", "a -> b { }, b -> b { sync go!; }"),
            STEP,
        ),
        "E<> Q.b",
        True,
        {"partial_order": True},
    ),
    "persistence.no_deadlock_is_sought": (two("", STEP, STEP), "E<> Q.b && !deadlock", True, {"partial_order": True}),
    "persistence.length_does_not_count": (
        two("", STEP, STEP),
        "E<> Q.b",
        1,
        {"partial_order": True, "trace": "shortest"},
    ),
    "relaxation.nothing_negated_is_ignored": (broadcast("x >= 1"), "E<> P.b && Q.a", True, {"ignored": everything}),
    "window_ends.never": (
        one("clock x, y;", "a { x <= 6 }, b, c", "a -> b { assign y = 0; }, b -> c { guard x == 6 && y == 3; }"),
        "E<> P.c",
        True,
        {"window_ends": True},
    ),
    "traps.every_state_is_its_own": (two("", URGENT_STEP, SPIN, "P < Q"), TIME_LOCK, True, CHOOSING),
    "traps.every_delay_is_tried": (
        one("clock x;", "a { x <= 3 }, b", "a -> a { }, a -> b { guard x <= 1; }"),
        TIME_LOCK,
        True,
        {"clocks": Clocks.REGIONS, "skipping": True},
    ),
    "escapes.chosen_exits_are_not_blocked": (
        two("clock x;", ("a { x <= 1 }, b", "", "a -> b { }"), SPIN, "P < Q"),
        TIME_LOCK,
        True,
        CHOOSING,
    ),
}
# These models get no proof from whole delays anyway. What the premises protect is the answer for whole delays.
UNPROVEN = {
    "exits.GUARDED_RECEIVERS",
    "skipping.STOPWATCHES",
    "relaxation.nothing_negated_is_ignored",
}


# What is left out only since another argument, on which this one rests, leaves it out; or for want of a way to search.
NEEDS_NO_CASE = {
    *(f"convexity.{feature.name}" for feature in Feature),
    "commuting.TIMED_PRIORITIES",
    "persistence.TIMED_PRIORITIES",
    *("boxes.one_clock_in_each_bound", "boxes.untimed_stay"),
    *("coarsening.GUARDED_RECEIVERS", "coarsening.TIMED_PRIORITIES", "coarsening.no_differences"),
    "growth.stopwatches_stay_whole",
    *("punctuality.closed_trigger", "punctuality.closed_stay"),
    *("one_processor.no_deadlock_is_sought", "slipping.no_deadlock_is_sought"),
    *("slicing.PRIORITIES", "slicing.TIMED_PRIORITIES"),  # see test_slicing.py
    *(f"earliest.{name}" for name in ("STOPWATCHES", "GUARDED_RECEIVERS", "TIMED_PRIORITIES", "nothing_negated")),
    *("earliest.no_upper_bound_asked", "earliest.waiting_is_free", "priced_regions.STOPWATCHES"),  # see test_plans.py
}


def arguments():
    """By name: the dictionary that holds each, and its key there."""
    modules = (
        importlib.import_module(f"{proof.__name__}.{each.name}") for each in pkgutil.iter_modules(proof.__path__)
    )
    found = {
        module.__name__.rpartition(".")[2]: (vars(module), key)
        for module in modules
        for key, value in vars(module).items()
        if isinstance(value, Argument) and not key.startswith("_")
    }
    table = reductions.ARGUMENTS
    found |= {key.name.lower(): (table, key) for key, argument in table.items() if not argument.clause}
    return found | {"persistence": (table, Reduction.PARTIAL_ORDER)}


def claim(text, formula, fields):
    """The answer that one search is taken to show, and whether as proven; or None."""
    subject = Subject(text)
    fields = {name: value(subject) if callable(value) else value for name, value in fields.items()}
    question = subject.question(formula, trace=fields.pop("trace", "some"))
    question = TimeLock(question.target) if formula == TIME_LOCK else question
    relaxation = Relaxation(**{name: fields.pop(name) for name in Relaxation._fields if name in fields})
    used = Reduction(sum(each.value for each in Reduction if fields.pop(each.name.lower(), False)))
    spec = Spec(question, relaxation=relaxation, reductions=used, **fields)
    with eager_help():
        engine = "sets" if spec.clocks is Clocks.GRID or Reduction.OFFSETS in used else "states"
        _search, evidence = subject.explore(spec, "boxes" if relaxation.boxes else engine)
    semantics = Semantics(subject.system.network)

    def replayed():
        """Of a cycle, only that there is one matters here. Boxes have no path."""
        is_moot = isinstance(question, Lasso) or relaxation.boxes
        return Run(semantics.initial(), []) if is_moot else replay(semantics, evidence.path(), question)

    conclusion = concluding.conclude(subject.verifier.prepared.facts, evidence, replayed)
    if conclusion is None:
        return None
    if isinstance(question, Values):
        return tuple((low // 2, -(-high // 2)) for low, high in conclusion.values), conclusion.proof is not None
    if isinstance(question, Optimise):
        return conclusion.best and conclusion.best.value, conclusion.proof is not None
    return (conclusion.run is not None) == subject.query(formula).found_means, conclusion.proof is not None


def test_every_premise_and_every_feature_that_is_left_out_has_a_case():
    needed = {"commuting.Lasso"}
    for name, (holder, key) in arguments().items():
        needed |= {f"{name}.{premise.__name__}" for premise in holder[key].premises}
        needed |= {f"{name}.{feature.name}" for feature in ~holder[key].support.features}
    assert set(CASES) == needed - NEEDS_NO_CASE


@pytest.mark.parametrize("name", CASES)
def test_a_premise_is_needed(name, monkeypatch):
    text, formula, truth, fields = CASES[name]
    assert claim(text, formula, fields) in ([None] if name in UNPROVEN else [None, (ANY, False)])
    owner, dropped = name.split(".")
    holder, key = arguments()[owner]
    clause, (kinds, features, *_), premises = holder[key]
    features |= Feature.__members__.get(dropped, Feature.NONE)
    features |= Feature.PRIORITIES if Feature.TIMED_PRIORITIES in features else Feature.NONE
    support = Support((*kinds, *[Lasso] * (dropped == "Lasso")), features)
    monkeypatch.setitem(holder, key, Argument(clause, support, [each for each in premises if each.__name__ != dropped]))
    answer, proven = claim(text, formula, fields)
    assert answer != truth and proven == (name not in UNPROVEN)


def test_an_unlisted_kind_of_question_is_declined_by_every_method():
    class Game(Record):
        target: object

    prepared = Subject(IDLE).verifier.prepared
    spec = Spec(Game(FALSE))
    assert all(holder[key].doubt(prepared.facts, spec) for holder, key in arguments().values())
    assert not any(engine.accepts(spec) for engine in prepared.engines.values())


@pytest.mark.parametrize(
    "name", [name for name in CASES if CASES[name][0] not in (HALF, THIRD) and CASES[name][1] != TIME_LOCK]
)
def test_the_true_answers(name):
    text, formula, truth, _ = CASES[name]
    (result,) = tacheck.loads(text).check_all([formula])
    verdict = "error" if result.error else result.verdict is tacheck.Verdict.SATISFIED
    is_undecided = result.verdict is tacheck.Verdict.UNKNOWN and PAUSE in text
    assert is_undecided or (result.values[0].value if result.values else verdict) == truth


def test_convexity_is_not_argued_from_states_that_symmetry_has_sorted():
    text = """clock x, y; process Q(const int[0,1] i) { state a, b; init a; trans b -> a { }; }
        process P() { state a { x <= 2 }; init a; trans a -> a { guard x >= 1 && y >= 1; assign x = 0, y = 0; }; }
        system P, Q;"""
    assert claim(text, "A[] not deadlock", {"seeks_exits": True}) == (True, True)
    assert claim(text, "A[] not deadlock", {"seeks_exits": True, "symmetry": True}) == (True, False)


@pytest.mark.parametrize("clocks", [Clocks.INTEGER, Clocks.REGIONS])
def test_dominance_needs_exits(monkeypatch, clocks):
    text = one("clock x;", "a { x <= 3 }, b", "a -> b { }, b -> a { guard x <= 1; assign x = 0; }", "urgent b;")
    fields = {"clocks": clocks, "dominance": True, "seeks_exits": True}
    assert claim(text, "A[] not deadlock", fields) is None
    monkeypatch.setattr(concluding, "needs_exits", lambda spec: False)
    assert claim(text, "A[] not deadlock", fields) == (True, True)
    monkeypatch.undo()
    assert tacheck.loads(text).check("A[] not deadlock").verdict is tacheck.Verdict.NOT_SATISFIED


@pytest.mark.parametrize(
    ("argument", "text", "formula", "fields"),
    [
        (punctuality, HALF, "E<> P.goal", {}),
        (one_processor, HALF, "E<> P.goal", TIED),
        (one_processor, BOTH_TAKE_TIME, "E<> P.c", TIED),
        (slipping, BOTH_TAKE_TIME, "E<> P.c", SLIPS),
    ],
    ids=["a choice of delays", "two free clocks", "strict guards", "strict guards with slips"],
)
def test_what_an_engine_must_see_in_every_state(monkeypatch, argument, text, formula, fields):
    assert claim(text, formula, fields) in (None, (False, False))
    monkeypatch.setattr(argument, "is_seen", lambda evidence: True)
    assert claim(text, formula, fields) == (False, True)
    monkeypatch.undo()
    assert tacheck.loads(text).check(formula).verdict is tacheck.Verdict.SATISFIED


def test_stopwatches_must_slip(monkeypatch):
    monkeypatch.setattr(Valuations, "slipped", lambda self, values, *_: values)
    assert claim(HALF, "E<> P.goal", SLIPS) == (False, True)


def test_stopwatches_must_lose_on_a_coarse_grid():
    """Two of three run at a time, and none for more than 1. That fills a round of 3/2, or of 1 with whole delays."""
    rates = " && ".join(f"{clock}' == (n % 3 != {turn}) && {clock} <= 1" for turn, clock in enumerate("uvw"))
    edges = """a -> a { guard n < 5 && n != 2; assign n++; }, a -> a { guard n == 2; assign n++, u = 0, v = 0, w = 0; },
        a -> b { guard t >= 3; }"""
    subject = Subject(one("clock t, u, v, w; int[0,5] n;", f"a {{ {rates} }}, b", edges))
    assert subject.check("E<> P.b", time="integer").verdict is tacheck.Verdict.NOT_SATISFIED
    assert subject.check("E<> P.b").verdict is tacheck.Verdict.SATISFIED


def test_a_grid_must_be_finer_than_the_search_is_deep(monkeypatch):
    fields = {"clocks": Clocks.GRID, "fineness": 3}
    assert claim(NINE_STEPS, "E<> n == 9", fields) is None
    monkeypatch.setattr(depth, "is_shallow", lambda evidence: True)
    assert claim(NINE_STEPS, "E<> n == 9", fields) == (False, True)


@pytest.mark.parametrize(
    ("text", "formula", "arguments"),
    [
        (GAP, "E<> P.b", ["a witness"]),
        (one("", "a, b", "b -> a { }"), "E<> P.b", ["an exhaustive search of an untimed model"]),
        (THREE_LAPS, "E<> P.a && y >= 4", ["digitization"]),
        (THREE_LAPS, "E<> deadlock && P.a", ["digitization", "exits"]),
        (
            one("clock x, y;", "a { x <= 2 }", "a -> a { guard x == 2 && y == 2; assign x = 0, y = 0; }"),
            "A[] not deadlock",
            ["digitization", "convexity"],
        ),
        (GAP, "E<> P.b && x < 2", ["the closure"]),
        (GAP, "E<> P.b && x <= 3", ["an exhaustive search of the regions"]),
        (IDLE, "sup: x", ["growth"]),
    ],
)
def test_a_proven_result_names_its_arguments(text, formula, arguments):
    result = tacheck.loads(text).check(formula)
    assert result.dense and re.findall(r"(?:^B|; b)y ([^,]*)", result.proof) == arguments


def test_an_unproven_result_names_none():
    result = tacheck.loads(GAP).check("E<> P.b", time="integer")
    assert (result.dense, result.proof) == (False, None)
