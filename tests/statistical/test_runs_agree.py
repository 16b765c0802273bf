"""A run depends on its seed and its number alone: not on what makes it, nor on how many threads there are."""

from collections import Counter

import pytest

import tacheck
from support.chances import Generator, against_interpreter, against_search, sampler

SEEDS = range(20, 36)


def test_the_machine_code_makes_the_interpreters_runs():
    counts = sum((against_interpreter(seed, runs=2) for seed in SEEDS), Counter())
    assert counts["runs"] > 100 and counts["failed runs"] and counts["transitions"] > 300 and not counts["timeouts"]


@pytest.mark.parametrize(
    ("rate", "edge"),
    [
        ("1 + me", "sync all[me]!;"),
        ("1 + n", ""),
        ("1 + peek()", ""),
        ("1 + shared", ""),
        ("random(4)", ""),
        ("2", "guard n == 0;"),
        ("2", "guard x >= 0.3;"),
        ("2", "sync one!;"),
        ("2", "sync all[steps / 4]!;"),
    ],
)
def test_a_rate_is_remembered_only_where_nothing_can_change_it(rate, edge):
    text = f"""
        int[0,1] n; int steps; broadcast chan all[2]; chan one;
        int peek() {{ return n; }}
        process P(const int[0,1] me, int[0,1] &shared) {{
          clock x; state a {{ ; {rate} }}; init a; trans a -> a {{ {edge} assign x = 0, steps++; }};
        }}
        process Flip() {{
          state a {{ ; 2 }}; init a; trans a -> a {{ assign n = 1 - n; }}, a -> a {{ guard n == 1; sync one?; }};
        }}
        A = P(0, n); B = P(1, n);
        system A, B, Flip;"""
    native, plain = (sampler(text, "E[<=5](max: steps)", interpreted=own).sample(1, 0, 4) for own in (False, True))
    assert native[:2] == plain[:2] and native.failed == plain.failed and (native.steps or native.failed == 0)


def test_a_run_stays_among_the_reachable_states():
    assert sum(map(against_search, range(10)), Counter())["reached"] > 15


@pytest.mark.parametrize("seed", [0, 3, 5])
def test_a_run_leaves_nothing_behind_for_the_next(seed):
    generator = Generator(seed)
    model = generator.model()
    for query in generator.queries():
        together, apart = sampler(model, query, threads=3).sample(7, 0, 600), sampler(model, query)
        backwards = [apart.sample(7, run, 1) for run in reversed(range(len(together.values)))]
        assert list(zip(*together[:2], strict=True)) == [(*own.values, *own.ends) for own in reversed(backwards)]


def test_a_seed_gives_one_answer_on_any_number_of_threads():
    model = tacheck.load("dawdlers")
    for query in ("Pr[<=20; 9000](<> Party.across)", "E[<=20; 9000](max: crossing)"):
        first, *others = (model.check(query, threads=threads, seed=5).estimate for threads in (1, 2, 7))
        assert others == [first, first] and model.check(query, seed=6).estimate.value != first.value


def test_the_first_run_to_fail_is_the_same_on_any_number_of_threads():
    model = """int[0,26] n; process P() { state s { ; 1 }; init s; trans s -> s { assign n++; }; } system P;"""
    first, *others = (sampler(model, "Pr[<=12](<> false)", threads=n).sample(0, 0, 10**6) for n in (1, 2, 7))
    assert first.failed > 1000 and all((own.failed, own.values) == (first.failed, first.values) for own in others)
