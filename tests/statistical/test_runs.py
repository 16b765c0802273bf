"""Random runs against what can be worked out without them: closed forms, scipy, and a naive reading of MITL."""

import math
import random
from collections import namedtuple
from functools import partial
from math import e, exp, inf, log, pi, sqrt

import numpy as np
import pytest
from scipy import integrate, linalg, special, stats

import tacheck
from support.chances import sampler
from tacheck.model.reals import IN_C, TESTS, WHOLE

RUNS = 20_000
UNLIKELY = 1e-4  # the seeds are fixed, so this is only for when the streams change
CLOCK = "clock t; process P() { state s; init s; } system P;"


def sample(model, query, runs=RUNS):
    batch = sampler(model, query).sample(1, 0, runs)
    assert batch.failed is None
    return np.array(batch.values), np.array(batch.ends)


def process(name, start, *edges, more="", marks=""):
    """It has a clock x, starts at `a`, and has the locations `b` and `c` besides."""
    trans = ", ".join(edges)
    return f"process {name}() {{ clock x; state a {{ {start} }}, b, c {more}; {marks} init a; trans {trans}; }}\n"


def network(*processes, declarations=""):
    names = ", ".join(text.split()[1][:-2] for text in processes)
    channels = "broadcast chan all; urgent broadcast chan soon; chan one; urgent chan hurry;"
    return f"{channels} clock t; int n; double d; {declarations}\n{''.join(processes)}system {names};"


def alone(start, *edges, declarations="", **options):
    return network(process("P", start, *edges, **options), declarations=declarations)


def once(updates, declarations=""):
    return alone("x <= 0", f"a -> b {{ assign {updates}; }}", declarations=declarations)


GO = "a -> b { }"
TICKER = process("Ticker", "; 5", "a -> a { }")  # it makes the others draw again and again

# A model, and the distribution of the time at which P gets to b
DELAYS = {
    "a bound": (alone("x <= 4", GO), stats.uniform(0, 4).cdf),
    "an open bound": (alone("x < 4", "a -> b { guard x > 1; }"), stats.uniform(1, 3).cdf),
    "a bound beats a rate": (alone("x <= 4; 9", GO), stats.uniform(0, 4).cdf),
    "a rate": (alone("; 2", GO), stats.expon(0, 1 / 2).cdf),
    "a ratio": (alone("; 1 : 2", GO), stats.expon(0, 2).cdf),
    "a rate after a guard": (alone("; 0.5", "a -> b { guard x >= 3; }"), stats.expon(3, 2).cdf),
    "two edges share a rate": (alone("; 2", GO, GO), stats.expon(0, 1 / 2).cdf),
    "a fast clock": (alone("x <= 4 && x' == 2", "a -> b { guard x >= 1; }"), stats.uniform(0.5, 1.5).cdf),
    "a falling clock": (alone("x >= -3 && x' == -1", "a -> b { guard x <= -1; }"), stats.uniform(1, 2).cdf),
    "a stopped clock is no bound": (alone("x <= 4 && x' == 0; 1", GO), stats.expon().cdf),
    "a sum of clocks": (alone("x + 3 * t <= 8", GO), stats.uniform(0, 2).cdf),
    "a guard that is not linear": (alone("x <= 4", "a -> b { guard x * x >= 4; }"), stats.uniform(2, 2).cdf),
    "a gap between guards": (
        alone("x <= 4", "a -> b { guard x <= 1; }", "a -> b { guard x >= 3; }"),
        lambda t: np.clip(t, 0, 1) / 4 + np.clip(t - 3, 0, 1) * 3 / 4,
    ),
    "a bound, drawn again": (
        network(process("P", "x <= 4", "a -> b { guard x >= 1; }"), TICKER),
        stats.uniform(1, 3).cdf,
    ),
    "a rate, drawn again": (network(process("P", "; 1", "a -> b { guard x >= 1; }"), TICKER), stats.expon(1).cdf),
    "three stages": (
        alone("; 2", "a -> a { guard n < 2; assign n++; }", "a -> b { guard n == 2; }"),
        stats.gamma(3, 0, 0.5).cdf,
    ),
    "a rate that changes": (
        network(process("P", "; n", GO), process("Q", "x <= 1", "a -> b { guard x == 1; assign n = 2; }")),
        stats.expon(1, 0.5).cdf,
    ),
    "a drawn bound": (
        alone("x <= 0", "a -> w { assign d = random_gamma(2, 3); }", "w -> b { guard x >= d; }", more=", w { x <= d }"),
        stats.gamma(2, 0, 3).cdf,
    ),
    "a sender waits for its receiver": (
        network(
            process("P", "; 1", "a -> b { sync one!; }"), process("Q", "true", "a -> b { guard x >= 2; sync one?; }")
        ),
        stats.expon(2).cdf,
    ),
    "an urgent channel": (
        network(
            process("P", "true", "a -> b { guard n == 1; sync soon!; }"),
            process("Q", "; 3", "a -> b { assign n = 1; }"),
        ),
        stats.expon(0, 1 / 3).cdf,
    ),
    "an urgent binary channel": (
        network(process("P", "true", "a -> b { sync hurry!; }"), process("Q", "x <= 2", GO, "b -> c { sync hurry?; }")),
        stats.uniform(0, 2).cdf,
    ),
    "the first of a bound and a rate": (
        network(process("P", "x <= 2", GO, "a -> b { sync all?; }"), process("Q", "; 1", "a -> b { sync all!; }")),
        lambda t: 1 - (1 - t / 2) * np.exp(-t),
    ),
    "an integrated clock meets a drawn level": (
        alone(
            "x <= 0",
            "a -> w { assign d = 1 + random(1), x = 1; }",
            "w -> b { guard x >= d; sync soon!; }",
            more=", w { x' == x }",
        ),
        lambda t: np.exp(t) - 1,
    ),
}


@pytest.mark.parametrize("name", DELAYS)
def test_a_delay_has_its_distribution(name):
    model, cdf = DELAYS[name]
    values, ends = sample(model, "Pr[<=1000](<> P.b)", RUNS // 4)
    assert values.all() and stats.kstest(ends, cdf).pvalue > UNLIKELY


def race(mine, theirs, guard="true", **options):
    edges = f"a -> b {{ guard n == 0 && {guard}; assign n = 1; }}", f"a -> c {{ guard n == 1 && {guard}; }}"
    return network(process("P", mine, *edges, **options), process("Q", theirs, *edges, **options))


def fork(*branches, entry="a -> f { }"):
    return alone("; 1", entry, *branches, marks="branchpoint f, g;")


AT_ONE = "x <= 1", "a -> b { guard x == 1; }"
# A model, a query, and its probability
CHANCES = {
    "two rates": (race("; 1", "; 3"), "P.b", 1 / 4),
    "two bounds": (race("x <= 1", "x <= 2"), "P.b", 3 / 4),
    "a bound and a rate": (race("x <= 1", "; 2"), "P.b", (1 - exp(-2)) / 2),
    "a tie": (race("x <= 1", "x <= 1", "x >= 1"), "P.b", 1 / 2),
    "a tie despite rounding": (race("x <= 0.1 + 0.2", "x <= 0.3", "x >= 0.3"), "P.b", 1 / 2),
    "committed processes": (race("true", "true", marks="commit a;"), "P.b", 1 / 2),
    "urgent processes": (race("true", "true", marks="urgent a;"), "P.b", 1 / 2),
    "committed before urgent": (
        network(process("P", "true", GO, marks="urgent a;"), process("Q", "true", GO, marks="commit a;")),
        "P.b && Q.a",
        0,
    ),
    "processes, not edges, are equal": (
        network(process("P", "true", GO, GO, GO, marks="commit a;"), process("Q", "true", GO, marks="commit a;")),
        "P.b && Q.a",
        1 / 2,
    ),
    "edges": (alone("; 1", GO, "a -> c { }", "a -> c { }", "a -> c { guard n > 0; }"), "P.b", 1 / 3),
    "edges that open late": (alone("x <= 4", "a -> b { guard x >= 3; }", "a -> c { }"), "P.b", 1 / 8),
    "a guard that closes": (alone("; 1", "a -> b { guard x <= 2; }"), "P.b", 1 - exp(-2)),
    "select": (alone("; 1", "a -> b { select i : int[0,4]; guard i != 2; }", "a -> c { }"), "P.b", 4 / 5),
    "weights": (fork("f -> b { probability 3; }", "f -> c { probability 4; }", "f -> c { }"), "P.b", 3 / 8),
    "doubles as weights": (fork("f -> b { probability 0.1; }", "f -> c { probability 0.4; }"), "P.b", 1 / 5),
    "a weight of 0": (fork("f -> b { probability 0; }", "f -> c { }"), "P.b", 0),
    "weights after the update": (
        fork("f -> b { probability n; }", "f -> c { }", entry="a -> f { assign n = 2; }"),
        "P.b",
        2 / 3,
    ),
    "weights with select": (
        fork("f -> b { select i : int[1,3]; probability i; }", "f -> c { probability 2; }"),
        "P.b",
        3 / 4,
    ),
    "two branchpoints": (fork("f -> b { }", "f -> g { }", "g -> f { }", "g -> c { }"), "P.b", 2 / 3),
    "no query sees a branchpoint": (fork("f -> b { }", "f -> c { }"), "!(P.a || P.b || P.c)", 0),
    "a branch that sends": (
        network(
            process(
                "P", "; 1", "a -> f { }", "f -> b { sync all!; }", "f -> c { probability 4; }", marks="branchpoint f;"
            ),
            process("Q", "true", "a -> b { sync all?; }"),
        ),
        "Q.b",
        1 / 5,
    ),
    "a receiver's guard": (
        network(
            process("P", "x <= 4", "a -> b { sync all!; }"), process("Q", "true", "a -> b { guard x > 3; sync all?; }")
        ),
        "Q.b",
        1 / 4,
    ),
    "one of two receivers": (
        network(
            process("P", "; 1", "a -> b { sync one!; }"),
            *(process(own, "true", "a -> b { sync one?; }") for own in "QR"),
        ),
        "Q.b",
        1 / 2,
    ),
    "inside a delay": (alone("x <= 4", GO), "P.a && t > 3 && t < 3.001", 1 / 4),
    "a meta value lasts": (
        alone("; 1", "a -> a { assign m++; }", declarations="meta int m;"),
        "Pr[#<=3](<> m == 3)",
        1,
    ),
    "two invariants agree on a rate": (
        network(process("P", "t' == 2; 1", GO), process("Q", "t' == n + 2", "b -> c { }")),
        "Pr[t<=2](<> P.b)",
        1 - exp(-1),
    ),
    "the time bound": (alone("; 1", GO), "Pr[<=2](<> P.b)", 1 - exp(-2)),
    "a bound includes its end": (alone(*AT_ONE), "Pr[<=1](<> P.b)", 1),
    "also after rounding": (
        alone("x <= 0.1", "a -> a { guard x == 0.1; assign x = 0, n++; }"),
        "Pr[<=3](<> n == 30)",
        1,
    ),
    "always": (alone("; 1", GO), "Pr[<=2]([] P.a)", exp(-2)),
    "until": (network(process("P", "; 1", GO), process("Q", "; 2", GO)), "Pr[<=1](Q.a U P.b)", (1 - exp(-3)) / 3),
    "a bound on a clock": (alone("x' == 4; 1", GO), "Pr[P.x<=2](<> P.b)", 1 - exp(-0.5)),
    "a jump past the bound": (alone("; 1", "a -> b { assign t = 9; }"), "Pr[t<=8](<> P.b)", 0),
    "a bound on steps": (alone("; 1", GO, "a -> a { }"), "Pr[#<=3](<> P.b)", 7 / 8),
    "arrivals": (alone("; 2", "a -> a { assign n++; }"), "Pr[<=3](<> n >= 8)", stats.poisson(6).sf(7)),
    "MITL": (alone("; 1", GO), "Pr (<>[1,2] P.b)", 1 - exp(-2)),
    "a window in which nothing fires": (alone(*AT_ONE), "Pr ([][2,3] !P.b)", 0),
    "the state in which a window opens": (alone("; 1", GO), "Pr ([][1,2] P.b)", 1 - exp(-1)),
    "a window that is asked for in a delay": (alone("; 1", GO), "Pr ([][0,2] (<>[0,1] P.a))", exp(-2)),
    "a clock in a window": (alone("x <= 4", GO), "Pr (<>[0,9] P.a && t > 3 && t < 3.001)", 1 / 4),
    "a clock as it is reset": (alone("x <= 1", "a -> a { guard x == 1; assign x = 0; }"), "Pr ([][2,9] P.x < 1)", 0),
    "a clock at a window's end": (alone("; 1", GO), "Pr (([][0,3] t <= 3) && (<>[3,5] t <= 3) && (<>[0,3] t >= 3))", 1),
    "a clock past a window's end": (alone("; 1", GO), "Pr ((<>[0,3] t > 3) || (<>[3,5] t < 3))", 0),
    "an equation in a window": (alone("x' == x + 1; 1", GO), "Pr (<>[0,5] P.a && P.x >= 3)", 1 / 4),
    "a window after rounding": (
        alone("x <= 0.1", "a -> a { guard x == 0.1; assign x = 0, n++; }"),
        "Pr (([][3,3] n == 30) && ([][0,2] (n != 7 || (<>[1,1] n == 17))))",
        1,
    ),
}


@pytest.mark.parametrize("name", CHANCES)
def test_an_outcome_has_its_probability(name):
    model, query, chance = CHANCES[name]
    values, _ = sample(model, query if query.startswith("Pr") else f"Pr[<=1000](<> {query})")
    assert stats.binomtest(int(values.sum()), RUNS, chance).pvalue > UNLIKELY, values.mean()


def test_a_queue_is_its_markov_chain():
    size, model = (
        6,
        network(process("In", "; 3", "a -> a { assign n++; }"), process("Out", "; 2 * n", "a -> a { assign n--; }")),
    )
    rates = np.diag([3.0] * size, 1) + np.diag([2.0 * n for n in range(1, size)] + [0], -1)
    rates -= np.diag(rates.sum(axis=1))
    values, _ = sample(model, f"Pr[<=10](<> n == {size})")
    assert stats.binomtest(int(values.sum()), RUNS, linalg.expm(10 * rates)[0, size]).pvalue > UNLIKELY


def test_updates_and_hooks_come_in_order():
    def note(digit):
        return f"assign d = 10 * d + {digit};"

    model = network(
        process("Q", "true", f"a -> b {{ guard d == 0; sync all?; {note(4)} }}"),
        process("P", "; 1", f"a -> f {{ sync all!; {note(2)} }}", f"f -> b {{ {note(3)} }}", marks="branchpoint f;"),
        process("R", "true", f"a -> b {{ sync all?; {note(5)} }}"),
        declarations="before_update { d = 10 * d + 1 } after_update { d = 10 * d + 6 }",
    )
    assert list(sample(model, "E[#<=1](max: d)", 1)[0]) == [123456]


LAWS = {
    "random(3)": stats.uniform(0, 3),
    "random_normal(-1, 2)": stats.norm(-1, 2),
    "random_arcsine(1, 4)": stats.arcsine(1, 3),
    "random_beta(2, 5)": stats.beta(2, 5),
    "random_beta(0.3, 0.6)": stats.beta(0.3, 0.6),
    "random_gamma(3, 2)": stats.gamma(3, scale=2),
    "random_gamma(0.2, 5)": stats.gamma(0.2, scale=5),
    "random_weibull(2, 3)": stats.weibull_min(2, scale=3),
    "random_tri(1, 2, 5)": stats.triang(0.25, 1, 4),
    "random_tri(0, 0, 2)": stats.triang(0, 0, 2),
    **{f"random_poisson({mean})": stats.poisson(mean) for mean in (0.3, 12, 31, 101, 5000, 10**9)},
}


@pytest.mark.parametrize("call", LAWS)
def test_a_random_function_has_its_distribution(call):
    law, (values, _) = LAWS[call], sample(CLOCK, f"E[#<=0](max: {call})")
    shares = law.cdf(values)
    if "poisson" in call:  # spread over its step, the share is uniform too
        shares -= np.random.default_rng(0).random(RUNS) * law.pmf(values)
    assert stats.kstest(shares, "uniform").pvalue > UNLIKELY
    assert abs(np.corrcoef(shares[1:], shares[:-1])[0, 1]) < 4 / sqrt(RUNS)


DRAWN = """
double level = random(2), pair[2] = {1, random(3)};
process P(const int[1,2] me) {
  double scaled() { return me * random(1); }
  clock x = scaled(); int[1,6] die = 1 + fint(random(6)); struct { bool b; double d; } s = {true, me + random(1)};
  state a; init a;
}
system P;"""


@pytest.mark.parametrize(
    ("item", "law"),
    [
        ("level", stats.uniform(0, 2)), ("pair[0] + pair[1]", stats.uniform(1, 3)), ("P(1).x", stats.uniform(0, 1)),
        ("P(2).x", stats.uniform(0, 2)), ("P(2).s.d * P(2).s.b", stats.uniform(2, 1)),
        ("6 * P(1).die + P(2).die + random(1)", stats.uniform(7, 36)),
    ],
)  # fmt: skip
def test_each_run_draws_its_own_initial_values(item, law):
    query = f"E[#<=0](max: {item})"
    values, _ = sample(DRAWN, query, 2000)
    assert stats.kstest(values, law.cdf).pvalue > UNLIKELY
    assert list(sampler(DRAWN, query, interpreted=True).sample(1, 0, 5).values) == list(values[:5])


def test_a_trace_starts_with_the_values_that_were_drawn():
    runs = sampler(DRAWN, "E[<=1](max: level)")
    assert runs.replay(1, 3)[0].initial.variables["level"] == runs.sample(1, 3, 1).values[0] > 0


AS_IN_PYTHON = "exp exp2 expm1 log10 log2 log1p sqrt cbrt sin cos tan asin acos atan sinh cosh tanh asinh atanh erf"
# Of a = 0.75, b = -2.5 and c = 3, by Python's and scipy's functions or by hand
FUNCTIONS = {
    **{f"{name}(a)": getattr(math, name)(0.75) for name in AS_IN_PYTHON.split()},
    "acosh(c)": math.acosh(3), "tgamma(b)": special.gamma(-2.5), "lgamma(b)": special.gammaln(-2.5),
    "cbrt(b)": -(2.5 ** (1 / 3)), "erfc(a)": math.erfc(0.75),
    "ln(c)": log(3), "log(c)": log(3, 10), "abs(b)": 2.5, "fabs(b)": 2.5, "ceil(b)": -2, "floor(b)": -3, "trunc(b)": -2,
    "round(b)": -3, "round(-b)": 3, "fint(b)": -2, "fmod(b, a)": -0.25, "fmax(a, b)": 0.75, "fmin(a, b)": -2.5,
    "fdim(a, b)": 3.25, "fdim(b, a)": 0, "pow(b, c)": -15.625, "b ** 2": 6.25, "a <? b": -2.5, "a >? b": 0.75,
    "hypot(c, 4)": 5, "atan2(a, b)": math.atan2(0.75, -2.5), "fma(a, b, c)": 1.125, "ldexp(a, 4)": 12, "logb(a)": -1,
    "ilogb(b)": 1, "copysign(a, b)": -0.75, "(nextafter(a, c) - a) * 2.0 ** 53": 1, "signbit(b)": 1, "signbit(a)": 0,
    "signbit(b * 0)": 1, "isfinite(c / 0)": 0, "isfinite(c)": 1, "isinf(b / 0)": 1, "isnan(sqrt(b))": 1, "isnan(a)": 0,
    "isnormal(a)": 1, "isnormal(a * 1e-310)": 0, "isunordered(a, ln(b))": 1, "isunordered(a, b)": 0, "ln(0 * a)": -inf,
    "fpclassify(a) + 10 * fpclassify(0 * a) + 100 * fpclassify(a / 0)": 124, "fint(c) / 2": 1, "fint(c) / 2.0": 1.5,
    "M_PI + M_E + 0 * a": pi + e,
}  # fmt: skip


@pytest.mark.parametrize("how", ["compiled", "interpreted", "folded"])
def test_each_function_means_what_it_does_in_c(how):
    assert all(f"{name}(" in " ".join(FUNCTIONS) for name in (*IN_C, *TESTS, *WHOLE))
    model = f"{'const' * (how == 'folded')} double a = 0.75, b = -2.5, c = 3; {CLOCK}"
    query = f"simulate [#<=0] {{ {', '.join(FUNCTIONS)} }}"
    lines = sampler(model, query, interpreted=how == "interpreted").trajectories(0, 0)
    assert dict(zip(FUNCTIONS, (line[0][1] for line in lines), strict=True)) == pytest.approx(FUNCTIONS, rel=1e-14)


def flowing(invariant, declarations):
    return f"clock t; {declarations} process P() {{ state s {{ {invariant} }}; init s; }} system P;"


@pytest.mark.parametrize(
    ("invariant", "declarations", "solution"),
    [
        ("y' == -2.5", "hybrid clock y;", lambda t: -2.5 * t),
        ("(y' == 2 && up) || (y' == -1 && !up)", "clock y; bool up = true;", lambda t: 2 * t),
        ("(y' == 0 && up) || !up", "clock y; bool up;", lambda t: t),
        ("y' == -y / 2", "clock y = 100;", lambda t: 100 * exp(-t / 2)),
        ("y' == y * (1 - y)", "clock y = 0.01;", lambda t: 1 / (1 + 99 * exp(-t))),
        ("y' == v && v' == -y", "clock y, v = 1;", math.sin),
        ("y' == cos(t) * y", "clock y = 1;", lambda t: exp(math.sin(t))),
        ("y' == (t < 3 ? 1 : -1)", "clock y;", lambda t: 3 - abs(t - 3)),
        ("y' == -200 * (y - t)", "clock y;", lambda t: t - (1 - exp(-200 * t)) / 200),
        ("y' == z[2] && forall (i : int[1,2]) z[i]' == z[i - 1]", "clock y, z[3];", lambda t: t**4 / 24),
        ("y' == slope(y)", "clock y; double slope(double a) { return 1 - a; }", lambda t: 1 - exp(-t)),
    ],
)
def test_a_clock_follows_its_equation(invariant, declarations, solution):
    (line,) = sampler(flowing(invariant, declarations), "simulate [<=10] { y }").trajectories(0, 0)
    times, values = np.array(line).T
    assert (times[0], times[-1]) == (0, 10) and values == pytest.approx(list(map(solution, times)), rel=1e-7, abs=1e-7)
    between = np.linspace(0, 10, 777)
    assert np.interp(between, times, values) == pytest.approx(list(map(solution, between)), abs=3e-4 * max(abs(values)))


def test_an_equation_without_a_closed_form_is_solved_as_scipy_does():
    model = flowing("y' == v && v' == 2 * (1 - y * y) * v - y", "clock y = 2, v;")
    (line,) = sampler(model, "simulate [<=20] { y }").trajectories(0, 0)
    times, values = np.array(line).T
    solved = integrate.solve_ivp(
        lambda _, s: [s[1], 2 * (1 - s[0] ** 2) * s[1] - s[0]], (0, 20), [2, 0], "DOP853", times, rtol=1e-11, atol=1e-12
    )
    assert values == pytest.approx(solved.y[0], abs=1e-6)


@pytest.mark.parametrize(("floor", "sync"), [("h == 0", "sync soon!;"), ("h <= 0", "sync soon!;"), ("h <= 0", "")])
def test_a_ball_bounces_when_it_should(floor, sync):
    """Without a channel, it is the invariant that stops it."""
    edge = f"a -> a {{ guard {floor} && v < 0; {sync} assign v = -0.8 * v, n++; }}"
    model = alone("h' == v && v' == -10" + " && h >= 0" * (not sync), edge, declarations="clock h = 5, v;")
    assert sample(model, "Pr[<=10](<> n == 4)", 1)[1] == pytest.approx(1 + 2 * (0.8 + 0.8**2 + 0.8**3), rel=1e-8)


@pytest.mark.parametrize(
    ("predicate", "time"),
    [
        ("t == 7.5", 7.5), ("t * t == 2", sqrt(2)), ("t > 50 && t < 50.000001", 50), ("t == 100", 100),
        ("t > 100", None),
        ("t < 3 && t >= 3", None), ("exp(-(t - 50) * (t - 50)) > 0.5", 50 - sqrt(log(2))), ("sin(t) > 1", None),
        ("t > 1 && fmod(t, 7) < 0.001", 7), ("t > 2.5 && ceil(t) == floor(t)", 3),
        *((f"t > 50 && {peak}", 16 * pi + math.asin(0.999)) for peak in (
            "sin(t) > 0.999", "fint(sin(t) / 0.999) == 1", "floor(sin(t) / 0.999) > 0", "round(sin(t) / 1.998) > 0",
            "signbit(0.999 - sin(t))", "fmax(sin(t), 0.999) > 0.999", "fdim(sin(t), 0.999) > 0",
        )),
    ],
)  # fmt: skip
def test_a_predicate_is_seen_however_briefly_it_holds(predicate, time):
    (value,), (end,) = sample(CLOCK, f"Pr[<=100](<> {predicate})", 1)
    assert (value, end) == (time is not None, pytest.approx(time or 100, rel=1e-9))


@pytest.mark.parametrize(
    ("extreme", "value"),
    [
        ("max: t", 10), ("max: t * (7 - t)", 12.25), ("min: cos(t)", -1), ("min: fabs(t - 3)", 0),
        ("max: fmin(t, 8 - t)", 4), ("max: t * (t <= 4)", 4),
        ("max: t < 2 ? t : 0", 2), ("max: t * t < 2 ? t : 0", sqrt(2)), ("max: t - floor(t)", 1),
    ],
)  # fmt: skip
def test_an_extreme_inside_a_delay_is_found(extreme, value):
    assert sample(CLOCK, f"E[<=10]({extreme})", 1)[0] == pytest.approx(value, rel=1e-5, abs=1e-9)


def test_a_trajectory_has_a_point_on_each_side_of_a_jump():
    model = alone("x <= 2", "a -> b { guard x == 2; assign x = 0, n = 3; }")
    lines = sampler(model, "simulate [<=3] { n, P.x, t >= 1, t * t >= 4 }").trajectories(0, 0)
    assert [np.round(line, 6).tolist() for line in lines] == [
        [[0, 0], [2, 0], [2, 3], [3, 3]],
        [[0, 0], [2, 2], [2, 0], [3, 1]],
        [[0, 0], [1, 0], [1, 1], [3, 1]],
        [[0, 0], [2, 0], [2, 1], [3, 1]],
    ]


# It draws all its delays and letters first, so a run is the same whatever is asked of it.
WORD = """
int at, last, delay[24]; bool ps[25], qs[25], p, q; clock x;
void draw() {
  for (i : int[0,23]) { delay[i] = fint(random(3)); ps[i] = random(1) < 0.6; qs[i] = random(1) < 0.4; }
  last = fint(random(24));
}
process P() {
  state start, on { x <= delay[at] }, over; commit start; init start;
  trans start -> on { assign draw(); },
    on -> on { guard x == delay[at] && at < last; assign x = 0, p = ps[at], q = qs[at], at++; },
    on -> over { guard x == delay[at] && at == last; };
}
system P;
"""


def formula(rng, depth):
    """Its text, and whether it holds at a position of a word.

    All that happens does so at whole times. So a word has a position for each state at each whole time, and one
    halfway between two such times, which stands for all that lies between them.
    """
    if not depth:
        name, truth = rng.choice("pq"), rng.random() < 0.7
        return f"{'!' * (not truth)}{name}", lambda word, i: word[i].variables[name] == truth
    (a, left), (b, right) = formula(rng, rng.randrange(depth)), formula(rng, depth - 1)
    first = rng.choice([0, 0, 1, 2])
    last = first + rng.choice([0, 1, 4])

    def until(left, right, word, i):
        for j in range(i, len(word)):
            if word[j].time > word[i].time + last:
                return False
            is_inside_a_delay = first and word[j].time % 1  # so some of that position comes before it
            if word[j].time >= word[i].time + first and right(word, j) and (left(word, j) or not is_inside_a_delay):
                return True
            if not left(word, j):
                return False
        raise AssertionError("the word is too short")

    def negated(holds):
        return lambda word, i: not holds(word, i)

    def following(word, i):
        return any(right(word, j) for j in [j for j in range(i + 1, len(word)) if word[j].is_arrival][:1])

    within = f"[{first},{last}]"
    return rng.choice([
        (f"(<>{within} {b})", partial(until, lambda *_: True, right)),
        (f"([]{within} {b})", negated(partial(until, lambda *_: True, negated(right)))),
        (f"({a} U{within} {b})", partial(until, left, right)),
        (f"({a} R{within} {b})", negated(partial(until, negated(left), negated(right)))),
        (f"(X {b})", following),
        (f"X({b})", following),
        (f"({a} && {b})", lambda w, i: left(w, i) and right(w, i)),
        (f"({a} || {b})", lambda w, i: left(w, i) or right(w, i)),
    ])  # fmt: skip


Position = namedtuple("Position", "time variables is_arrival")


def word_of(trace):
    word = [Position(0, trace.initial.variables, False)]
    for halves in range(150):
        arrivals = [Position(s.time, s.state.variables, True) for s in trace.steps if s.moves and s.time == halves / 2]
        word += arrivals or [Position(halves / 2, word[-1].variables, False)]
    return word


def test_mitl_is_what_its_definition_says():
    whole, both_ways = sampler(WORD, "simulate [<=100] { 0 }"), 0
    words = [word_of(whole.replay(1, run)[0]) for run in range(60)]
    for seed in range(60):
        text, holds = formula(random.Random(seed), 1 + seed % 3)
        expected = [float(holds(word, 0)) for word in words]
        assert list(sample(WORD, f"Pr {text}", len(words))[0]) == expected, text
        both_ways += len(set(expected)) == 2
    assert both_ways >= 20


@pytest.mark.parametrize(
    ("text", "time"), [("<>[2,5] P.b", 2), ("<>[0,5] P.b", 1), ("[][3,5] P.a", 3), ("[][2,5] P.b", 5)]
)
def test_mitl_is_settled_when_no_run_can_change_it(text, time):
    assert sample(alone(*AT_ONE), f"Pr ({text})", 1)[1] == pytest.approx(time)


@pytest.mark.parametrize(
    "text", ["(X (<>[1,1] P.c))", "(X(<>[1,1] P.c))", "X(X P.c)", "(X (n == 0) && P.b)", "X(P.b U[0,1] P.c)"]
)
def test_the_spellings_of_next(text):
    model = alone("x <= 0", "a -> w { }", "w -> c { guard x == 1; }", more=", w { x <= 1 }")
    assert list(sample(model, f"Pr {text.replace('P.b', 'P.w')}", 1)[0]) == [1]


def test_a_template_may_be_named_x():
    model = "process X(const int[0,1] i) { state s; init s; } system X;"
    assert list(sample(model, "Pr[<=1](<> (X(0).s) && (X (1).s))", 1)[0]) == [1]


# A symbolic query on a model that has chances


def test_weights_and_rates_play_no_part_in_a_symbolic_query():
    model = tacheck.loads(
        alone("; 0", "a -> f { }", "f -> b { probability 0; }", "f -> c { probability 1 / n; }", marks="branchpoint f;")
    )
    assert all(model.check(f"E<> P.{place} && t == 0").dense for place in "bc")
    assert [model.check(f"E<> P.{place}").verdict for place in "bc"] == [tacheck.Verdict.SATISFIED] * 2


def test_a_symbolic_query_drops_hybrid_clocks_and_doubles():
    edge = "a -> b { guard x == 2; assign d = random(1) + h; }"
    model = tacheck.loads(alone("x <= 2 && h' == 1.5 * h", edge, declarations="hybrid clock h = 1;"))
    assert model.check("A<> P.b").verdict is tacheck.Verdict.SATISFIED
    assert model.check("E[<=2; 1](max: h)").estimate.value == pytest.approx(exp(3))
    for query in ("E<> h > 1", "E<> d > 1"):
        with pytest.raises(tacheck.UnsupportedError, match="only statistical queries keep"):
            model.check(query)


def test_a_symbolic_query_drops_a_transition_that_breaks_an_invariant():
    model = tacheck.loads(alone("x <= 2", "a -> w { guard x >= 2; }", more=", w { x <= 1 }"))
    assert model.check("E<> P.w").verdict is tacheck.Verdict.NOT_SATISFIED
    with pytest.raises(tacheck.RunError, match="breaks the invariant"):
        model.check("Pr[<=3](<> P.w)")


@pytest.mark.parametrize(
    ("start", "edge"),
    [
        ("x <= 2 && x' == 2", GO), ("x <= 1.5", GO), ("x <= 2", "a -> b { guard d < 1; }"), ("x + t <= 2", GO),
        ("x <= 2", "a -> b { assign x = random(1); }"), ("x <= 2", "a -> b { assign n = fint(d); }"),
        ("x <= 2", "a -> b { guard x >= 1; sync soon!; }"),
    ],
)  # fmt: skip
def test_a_model_for_runs_alone_refuses_symbolic_queries(start, edge):
    model = tacheck.loads(alone(start, edge))
    refused, answered = model.check_all(["E<> P.b", "Pr[<=2; 5](<> P.b)"])
    assert not refused.dense and refused.error.line == 2
    assert answered.estimate.value == 1
