"""The native explorer: what it stores, and that each reduction has its effect. Counts are derived by hand."""

from math import comb

import pytest

import tacheck
from support.differential import Subject
from support.paths import ROOT
from tacheck import Verdict
from tacheck.language.loading import bundled_models
from tacheck.model.interpreter.semantics import Semantics
from tacheck.verify.engines.states.search import Search
from tacheck.verify.query.spec import Spec

BENCHMARKS = ROOT / "benchmarks" / "models"
GRID = """int[0,{0}] v[3];
process P(const int[0,2] i) {{ state s; init s;
  trans s -> s {{ guard v[i] < {0} && v[(i + 1) % 3] >= 0; assign v[i]++; }}; }} system P;"""


def benchmark(name, **constants):
    model = tacheck.load(BENCHMARKS / f"{name}.xta", constants)
    return model, model.queries[0]


@pytest.mark.parametrize("name", bundled_models())
def test_the_explorer_and_the_interpreter_reach_the_same_states(name):
    """The explorer stores only some points of each delay, so its clock values are a subset."""
    subject = Subject(bundled_models()[name].read_text())
    found, _ = subject.explore(Spec(subject.question("E<> false")))
    stored = {(cells, tuple(sorted(clocks.items()))) for cells, clocks in found.sample(found.states)}

    def capped(state):
        tops = {clock: max(pair) for clock, pair in sorted(found.bounds.at(state.cells).items())}
        return state.cells, tuple((x, state.clocks[x]) for x, top in tops.items() if state.clocks[x] <= top)

    semantics = Semantics(subject.system.network)
    reached, waiting = {capped(semantics.initial())}, [semantics.initial()]
    while waiting:
        moment = semantics.at(waiting.pop())
        successors = [moment.after(0, step) for step in moment.transitions() if step.window.admits(0)]
        for state in successors + [moment.after(1)] * moment.delays.admits(1):
            if capped(state) not in reached:
                reached.add(capped(state))
                waiting.append(state)
    assert stored <= reached
    assert {cells for cells, _ in stored} == {cells for cells, _ in reached}
    assert subject.stored_cells("reduced") == {cells for cells, _ in reached}


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("order", ["bfs", "dfs"])
def test_every_state_of_a_grid_is_stored_once(threads, order):
    assert tacheck.loads(GRID.format(40)).check("E<> false", threads=threads, order=order).states == 41**3


def test_states_that_differ_only_in_their_last_word():
    text = """int32_t wide[20]; process P() { state s; init s;
        trans s -> s { guard wide[19] > -50000; assign wide[19] = wide[19] - 1 + wide[0] * wide[10]; }; } system P;"""
    assert tacheck.loads(text).check("inf: wide[19]", trace="none").states == 50_001


def test_threads_change_neither_the_count_nor_the_trace(monkeypatch):
    monkeypatch.setenv("TACHECK_WITHOUT", "beams,earliest times,best first,first run")
    model, query = benchmark("jobshop", DEADLINE=51)
    one, three = (model.check(query, threads=threads, trace="fastest") for threads in (1, 3))
    assert (one.states, one.trace) == (three.states, three.trace) and one.states > 100_000
    assert one.trace.steps[-1].time == 51


def test_the_size_of_the_constants_does_not_matter_for_one_sided_clocks():
    counts = set()
    for paces in ([2, 3, 5, 7], [2003, 3001, 5003, 7001]):
        model = tacheck.load("bridge", {"PACE": paces})
        result = model.check("E<> forall (i : id_t) Walker(i).far", trace="fastest")
        assert result.trace.steps[-1].time == paces[0] + 3 * paces[1] + paces[3]
        counts.add(result.states)
    assert max(counts) < 1.2 * min(counts)


def test_a_common_factor_of_the_constants_costs_nothing():
    small, large = (
        benchmark("philosophers", N=3, PATIENCE=2 * k, MEAL=3 * k)[0].check("sup: held[0]").states for k in (1, 1000)
    )
    assert small == large


@pytest.mark.parametrize(
    ("name", "constants", "verdict"),
    [
        ("csma", {"N": 5, "FRAME": 80_021, "SLOT": 2_609}, Verdict.NOT_SATISFIED),
        ("csma", {"N": 5, "FRAME": 5_003, "SLOT": 2_609}, Verdict.SATISFIED),
        ("csma", {"N": 5, "FRAME": 2 * 2_608, "SLOT": 2_609}, Verdict.SATISFIED),
        ("csma", {"N": 5, "FRAME": 2 * 2_608 + 1, "SLOT": 2_609}, Verdict.NOT_SATISFIED),
        ("philosophers", {"PATIENCE": 1_009, "MEAL": 7_001}, Verdict.NOT_SATISFIED),
    ],
)
def test_large_two_sided_constants(name, constants, verdict):
    """In CSMA/CD a collision is over two slots after the first station began, so only a shorter frame can end in it."""
    model, query = benchmark(name, **constants)
    result = model.check(query, max_states=3_000_000)
    assert (result.verdict, result.dense) == (verdict, True)


def test_the_greatest_value_of_an_integer_does_not_depend_on_the_constants_either():
    model, _ = benchmark("philosophers", PATIENCE=1_009, MEAL=7_001)
    result = model.check("sup: sum (i : id_t) P(i).eating", max_states=3_000_000)
    assert (result.values[0].value, result.dense) == (7 // 2, True)


def test_nor_does_freedom_from_deadlock_where_every_invariant_has_an_exit():
    model, _ = benchmark("philosophers", PATIENCE=1_009, MEAL=7_001)
    result = model.check("A[] not deadlock", max_states=3_000_000)
    assert (result.verdict, result.dense) == (Verdict.SATISFIED, True)


def test_a_variable_bound_is_not_taken_at_its_declared_range():
    model = tacheck.loads("""int wait = 1; clock x, y; process P() { state s; init s;
        trans s -> s { guard x == wait; assign x = 0, wait = wait % 4 + 1; },
              s -> s { guard y == wait; assign y = 0; }; }
        system P;""")
    result = model.check("A[] deadlock imply x > wait", time="integer")
    assert result.verdict is Verdict.SATISFIED and result.states <= 4 * 6 * 6


def test_scratch_variables_are_not_stored_but_shown():
    model = tacheck.loads("""int[0,1] a; int scratch; process P() { state s; init s;
        trans s -> s { select k : int[1,50]; guard a < 2; assign scratch = k, a = scratch % 2; }; } system P;""")
    assert model.check("E<> false").states == 2
    assert model.check("E<> a == 1").trace.steps[-1].state.variables["scratch"] % 2 == 1
    assert model.check("sup: scratch").values[0].value == 50


def test_subsets_of_receivers():
    text = """broadcast chan go; int[0,9] ready;
        process R(const int[1,9] i) { state a, b, c; init a;
          trans a -> b { guard ready < 4; assign ready++; }, b -> c { sync go?; }; }
        process S() { state a, b; init a; trans a -> b { guard ready == 4; sync go!; }; } system R, S;"""
    assert tacheck.loads(text).check("E<> false").states == sum(comb(9, k) for k in range(5)) + comb(9, 4)


CROWD = """int[0,60] done; process P(const int[1,60] i) { clock x; state a, b { x <= 9 }, c; init a;
    trans a -> b { guard done < 60 + i * i; assign x = 0; }, b -> c { guard x >= 9; assign done++; }; } system P;"""


def test_random_walks_reach_what_no_exhaustive_search_could():
    model = tacheck.loads(CROWD)
    first, again, other = (model.check("E<> done == 60", order="random", seed=seed) for seed in (1, 1, 2))
    assert first.verdict is Verdict.SATISFIED and first.trace == again.trace != other.trace
    assert model.check("E<> done == 60", max_states=2_000_000).verdict is Verdict.SATISFIED
    assert not model.check("E<> done == 60", trace="shortest", max_states=200_000).dense


@pytest.mark.parametrize("query", ["E<> false", "A[] true", "A<> P.s"])
def test_random_walks_never_claim_that_there_is_no_run(query):
    result = tacheck.loads("process P() { state s; init s; } system P;").check(query, order="random", max_states=1000)
    assert result.verdict is Verdict.UNKNOWN and "proves nothing" in result.reason


def test_guidance_finds_what_many_processes_must_each_do(monkeypatch):
    model, query = benchmark("errands", N=20)
    assert model.check(query, max_states=50_000).verdict is Verdict.SATISFIED
    monkeypatch.setenv("TACHECK_WITHOUT", "guidance")
    assert model.check(query, max_states=50_000).verdict is Verdict.UNKNOWN


@pytest.mark.parametrize("threads", [1, 3])
def test_a_wide_state_takes_little_room(threads):
    """Each would take 1,200 bytes as it is declared."""
    model, query = benchmark("grid", YARD=4)
    result = model.check(query, threads=threads, max_memory="32M")
    assert result.verdict is Verdict.NOT_SATISFIED and 0 <= result.states - 4 * 299 * 298 < 8


def test_a_cell_that_outgrows_its_assumed_range_loses_nothing():
    model = tacheck.loads("""int log[200], n; process P() { state s; init s;
        trans s -> s { select k : int[0,1]; guard n < 14;
                       assign log[13 * n] = k * (n % 2 ? n * n * n : -n * n - 1), n++; };
        } system P;""")
    assert model.check("E<> false").states == 2**15 - 1
    assert model.check("sup: log[169] - log[156]").values[0].value == 13**3 + 12**2 + 1


def test_a_counter_that_falls_does_not_start_the_search_again_at_each_value(monkeypatch):
    starts, start = [], Search._start
    monkeypatch.setattr(Search, "_start", lambda self: starts.append(start(self)))
    model = tacheck.loads("""int board[40], t; process P() { state a; init a;
        trans a -> a { guard t > -300 && board[0] == 0; assign t--; }; } system P;""")
    assert model.check("E<> false").states == 301 and len(starts) < 5


@pytest.mark.parametrize(("name", "count"), [("fischer-all", 20), ("csma-broadcast", 12), ("train-queue", 12)])
def test_symmetry_needs_no_hint(name, count):
    model, query = benchmark(name, N=count)
    result = model.check(query, max_states=100_000)
    assert result.verdict is Verdict.SATISFIED and result.dense and "by symmetry" in result.proof
