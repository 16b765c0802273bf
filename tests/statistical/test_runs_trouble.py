"""Random runs that go wrong or never end, and what is refused or warned of."""

import pytest

import tacheck
from support.processes import interrupted
from tacheck import Verdict

NEVER = "Pr[<=10](<> false)"


def model(location="true", edge="", *, declarations="", rest=""):
    """P comes to `b` at time 1. That location is on line 4, its edge on line 6, and the rest on line 7."""
    return f"""clock x; int[0,3] n; double d; broadcast chan all; urgent broadcast chan soon; chan one; {declarations}
        process P() {{
          state a {{ x <= 1 }},
            b {{ {location} }}, c; branchpoint f; init a;
          trans a -> b {{ guard x == 1; }}
            {f", b -> {edge}" if edge else ""}
            {f", {rest}" if rest else ""}; }}
        system P;"""


def at_two(target, updates):
    return model("x <= 2", f"{target} {{ guard x == 2; assign {updates}; }}")


# A model; and the error's words, its line, and the time at which its run ends
ERRORS = {
    "no rate": (model("true", "c { }"), "P.b can be left after any delay, but has no rate", 4, 1),
    "a negative rate": (model("; n - 1", "c { }"), "the rate n - 1 is -1", 4, 1),
    "an infinite rate": (model("; 1 : n", "c { }"), "the rate 1 : n is inf", 4, 1),
    "a time-lock": (model("x <= 3", "c { guard x > 3; }"), "time-lock at time 3: the invariant x <= 3 of P.b", 4, 3),
    "an open bound": (model("x < 3", "c { guard x >= 3; }"), "time-lock at time 3", 4, 3),
    "no receiver": (model("x <= 3", "c { sync one!; }"), "time-lock at time 3", 4, 3),
    "an equation that is stopped": (model("x' == x && x <= 1.5"), "time-lock at time 1.40547", 4, 1.405465),
    "a broken invariant": (model("x < 1"), "the last transition breaks the invariant x < 1 of P.b", 4, 1),
    "no weight": (model("x <= 1", "f { }", rest="f -> c { probability n; }"), "no branch of P.f has a weight", 4, 1),
    "a negative weight": (
        model("x <= 1", "f { }", rest="f -> c { probability n - 1; }"),
        "the weight n - 1 is -1",
        7,
        1,
    ),
    "endless branches": (model("x <= 1", "f { }", rest="f -> f { }"), "the branches from f never end", 4, 1),
    "NaN": (at_two("c", "d = sqrt(d - 1)"), "sqrt(d - 1) is not a number (NaN), from -1.0", 6, 2),
    "NaN in a rate": (model("x' == ln(d - x)"), "ln(d - x) is not a number", 4, 1),
    "bad parameters": (at_two("c", "d = random_tri(1, 0, 2)"), "random_tri cannot have the parameters", 6, 2),
    "a range": (at_two("c", "n = 4"), "n", 6, 2),
    "too large for an integer": (at_two("c", "n = fint(1 / d)"), "has no value in the range", 6, 2),
    "a clock that explodes": (model("x' == x * x"), "the clocks change too fast", 4, 2),
    "a rate that chatters": (model("x' == (x > 0 ? -1 : 1)"), "the clocks change too fast", 4, 2),
}


def failure(text, query=NEVER):
    with pytest.raises(tacheck.RunError) as raised:
        tacheck.loads(text).check(query)
    return raised.value


@pytest.mark.parametrize("name", ERRORS)
def test_an_error_has_its_line_and_its_run(name):
    text, words, line, end = ERRORS[name]
    error = failure(text)
    first, last = error.trace.steps[0], error.trace.steps[-1]
    assert words in error.message and error.line == line, error
    assert (first.time, first.moves[0].to, last.time) == (1, "b", pytest.approx(end, rel=1e-3))


@pytest.mark.parametrize("order", ["P, Q", "Q, P"])
@pytest.mark.parametrize(("mine", "theirs"), [("2", "3"), ("1", "n"), ("1", "x"), ("x * x", "x")])
def test_a_clock_cannot_have_two_rates(mine, theirs, order):
    """Where the rates read x, they agree when P comes to `b`, and part at once."""
    other = f"process Q() {{ state s {{ y' == {theirs} }}; init s; }} system {order}"
    error = failure(model(f"y' == {mine}", declarations="clock y;").replace("system P", other))
    assert "the clock y is given two rates" in error.message and error.trace.steps[-1].time == pytest.approx(1)
    assert f"y' == {mine} in P.b (line 4)" in error.message and f"y' == {theirs} in Q.s (line 8)" in error.message


def test_an_initial_value_that_is_drawn_out_of_range():
    error = failure(model(declarations="int[0,8] size = fint(random(10));"))
    assert "size would be 9, outside its range 0..8" in error.message and (error.line, error.trace.steps) == (1, ())


def test_a_run_ends_before_the_transition_that_fails():
    last = failure(at_two("c", "x = 0, n = 2, n += 2")).trace.steps[-1]
    assert (last.moves, last.state.clocks["x"], last.state.variables["n"]) == ((), 2, 0)


def test_a_trace_shows_each_clock_that_is_set():
    text = model("x <= 1", "f { assign y[n] = 5; }", declarations="clock y[2];", rest="f -> c { assign x = 7; }")
    trace = tacheck.loads(text).check("Pr[<=2](<> P.c) <= 0.1").trace
    assert [set(step._clocks_set) for step in trace.steps] == [set(), {"x", "y[0]"}]


def ball(share):
    """Its bounces die down at the time (1 + share) / (1 - share)."""
    return f"""clock h = 5, v; urgent broadcast chan soon; process P() {{ state a {{ h' == v && v' == -10 }}; init a;
        trans a -> a {{ guard h == 0 && v < 0; sync soon!; assign v = -{share} * v; }}; }} system P;"""


def test_zeno_behaviour_is_not_hidden_by_rounding():
    error = failure(ball(0.5))
    assert "Zeno behaviour at time 3:" in error.message and error.line == 2


@pytest.mark.parametrize("query", ["Pr[<=10](<> h < -1)", "E[<=10](min: h)", "Pr ([][0,10] h > -1)"])
def test_no_answer_rests_on_a_ball_that_falls_through_the_floor(query):
    error = failure(ball(0.8), query)
    assert "lies past Zeno behaviour" in error.message and error.trace.steps[-1].time >= 9 - 1e-6


def test_zeno_behaviour_comes_with_the_end_of_its_run(cli, tmp_path):
    (tmp_path / "zeno.xta").write_text(model("x <= 2", "b { }"))
    outcome = cli("check", "zeno.xta", "-q", NEVER, "--json")
    (result,) = outcome.json["results"]
    assert outcome.code == 4 and result["error"]["line"] == 6 and len(result["trace"]["steps"]) == 20
    assert "Zeno behaviour at time 2" in result["error"]["message"]


@pytest.mark.parametrize(
    ("location", "edge", "cause"), [("x' == 0", "", "nothing more"), ("x' == 0; 1", "b { }", "not grown")]
)
def test_a_bound_that_is_never_reached(location, edge, cause):
    error = failure(model(location, edge), "Pr[x<=5](<> false)")
    assert "the bound of 5 is never reached: x has come to 1" in error.message and cause in error.message
    assert error.trace.steps


def test_an_integrated_clock_that_touches_its_bound_has_reached_it():
    text = "clock s, c = 1; process P() { state l { s' == c && c' == -s; 100 }; init l; trans l -> l { }; } system P;"
    (line,) = tacheck.loads(text).check("simulate [c<=1] { s }").trajectories
    heights = [value for _, value in line.points]
    assert (min(heights), max(heights), *line.points[-1]) == pytest.approx((-1, 1, 1, 0), abs=0.03)


def test_a_query_that_fails_is_named():
    error = failure(model(), "E[<=10](max: sqrt(5 - x))")
    assert (error.file, error.column, error.trace.steps[-1].time) == ("query", 14, pytest.approx(5))


@pytest.mark.parametrize(
    "text", [model("true", "c { guard n > 0; }"), model("true", "c { sync all?; }"), model("; 0", "c { }")]
)
def test_a_process_that_cannot_move_just_waits(text):
    assert tacheck.loads(text).check("Pr[<=10; 5](<> P.b && x == 10)").estimate.value == 1


ENDLESS = {
    "transitions": model("; 1", "b { }"),
    "an equation": model("x' == 2 + sin(x)"),
    "a function": model("; 1", "c { assign spin(); }", declarations="void spin() { while (true) d = d + 1; }"),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_a_time_limit_stops_a_run(name):
    endless = tacheck.loads(ENDLESS[name])
    endless.check("Pr[<=0; 1](<> false)")  # the limit is not to be spent on compiling
    result = endless.check("Pr[<=1e15](<> false)", timeout=0.3, threads=2)
    assert result.verdict is Verdict.UNKNOWN and "time limit" in result.reason


def test_ctrl_c_stops_a_run(tmp_path):
    (tmp_path / "endless.xta").write_text(ENDLESS["transitions"])
    line, _ = interrupted("check", tmp_path / "endless.xta", "-q", "Pr[<=1](<> true)", "-q", "Pr[<=1e15](<> false)")
    assert "true" in line


@pytest.mark.parametrize("query", ["simulate [<=2e6] { n }", "Pr (<>[0,1000000000] n > 1)"])
def test_what_a_run_keeps_counts_against_the_memory_limit(query):
    result = tacheck.loads(model("; 1", "b { assign n = 1 - n; }")).check(query, max_memory="8M")
    assert result.verdict is Verdict.UNKNOWN and "memory" in result.reason


@pytest.mark.parametrize(
    ("text", "query", "words"),
    [
        ("dynamic T(const int i);" + model(), NEVER, "'spawn'"),
        (model().replace("system P", "process Q() { state s; init s; } system P < Q"), NEVER, "priorities"),
        (model("; 1", "f { sync all!; }", rest="f -> c { sync all!; }"), NEVER, "a branch can only send a broadcast"),
        (model("; 1", "f { }", rest="f -> c { sync all?; }"), NEVER, "a branch can only send a broadcast"),
        (model(declarations="double e = random(1); void __ON_BEGIN__() { }"), NEVER, "no initial value can be random"),
        (model("x' == x * random(1)"), NEVER, "cannot also be random"),
        (model(), "Pr[<=1](<> x > random(1))", "cannot also be random"),
        (model("x > 2 imply x' == 0"), NEVER, "a condition that reads no clock"),
        (model(), f"Pr {'(X ' * 60}true{')' * 60}", "limit of 60"),
    ],
)
def test_what_is_not_supported_is_named(text, query, words):
    with pytest.raises(tacheck.UnsupportedError, match=words):
        tacheck.loads(text).check(query)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("Pr (<>[3,2] P.b)", "end must be at least 3"),
        ("Pr (!(<>[0,2] P.b))", "a temporal operator cannot stand here"),
        ("Pr[<=n](<> P.b)", "a constant is needed"),
        ("Pr[<=2](<> n++ > 0)", "may not change anything"),
    ],
)
def test_a_bad_query_is_explained(query, words):
    with pytest.raises(tacheck.InvalidError, match=words):
        tacheck.loads(model()).check(query)


HEARS_TWICE = "process Q() { state s; init s; trans s -> s { select i : int[0,1]; sync all?; }; } system P, Q"


@pytest.mark.parametrize(
    ("text", "query", "words"),
    [
        (model("; 1", "c { sync one!; }"), NEVER, "'one' is not a broadcast channel"),
        (model("; 1 / 2", "c { }"), NEVER, "this rate is 0"),
        (model("; 1", "f { }", rest="f -> c { }, f -> c { probability 1 / 4; }"), NEVER, "this weight is 0"),
        (model("; 1", "c { probability 2; }"), NEVER, "this weight is ignored"),
        (model("; 1", "c { sync all!; }").replace("system P", HEARS_TWICE), NEVER, "in several ways"),
        (ball(0.8), "Pr[<=10; 1](<> false)", "again and again in no time"),
    ],
)
def test_what_may_be_a_mistake_draws_one_warning(text, query, words):
    (warning,) = tacheck.loads(text).check(query).warnings
    assert words in warning.message
