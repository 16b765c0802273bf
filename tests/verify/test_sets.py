"""The engine that explores sets of clock values, and how the scheduler shares work with it."""

import subprocess
import sys

import pytest

import tacheck
from support.differential import answer_of
from support.paths import CASES
from tacheck import Verdict
from verify.test_engine import benchmark
from verify.test_reductions import REGION_TRAPS, TRAPS, one

MONITOR = CASES / "limits" / "monitor.xta"


@pytest.mark.parametrize("name", TRAPS)
def test_the_traps_of_the_other_engine(name):
    text, query, expected = TRAPS[name]
    assert answer_of(tacheck.loads(text).check(query, engine="sets", timeout=20)) == expected


@pytest.mark.parametrize("name", REGION_TRAPS)
def test_runs_that_need_an_order_of_fractions(name):
    assert tacheck.loads(REGION_TRAPS[name]).check("E<> P.goal", engine="sets").verdict is Verdict.SATISFIED


def test_the_number_of_sets_does_not_depend_on_the_constants():
    counts = set()
    for factor in (1, 10_000):
        constants = {"PERIOD": 30_000 * factor, "DRIFT": factor + 1, "WORK": 250 * factor, "PATIENCE": 30_253 * factor}
        model = tacheck.load(CASES / "wide" / "watchdog.xta", constants)
        result = model.check("sup{Service.hung}: Service.period", engine="sets")
        # Fed at once in a period that is short, the dog then waits its full patience into the next.
        assert (
            result.values[0].value == 30_253 * factor + 250 * factor - (30_000 * factor - factor - 1) and result.dense
        )
        counts.add(result.states)
    assert len(counts) == 1


def test_nodes_that_share_one_monitor():
    model = tacheck.load(MONITOR, {"N": 2})
    assert (result := model.check(model.queries[0])).verdict is Verdict.SATISFIED and result.dense


@pytest.mark.parametrize(("timeout", "verdict"), [(1251, Verdict.SATISFIED), (1250, Verdict.NOT_SATISFIED)])
def test_the_least_safe_timeout(timeout, verdict):
    """The first heartbeat can take LATE + SLOW = 1250, and the monitor may act first at that very moment."""
    model = tacheck.load(MONITOR, {"N": 1, "TIMEOUT": timeout})
    assert model.check(model.queries[0], engine="sets").verdict is verdict


def test_the_longest_meal():
    model, _ = benchmark("philosophers", PATIENCE=31, MEAL=101)
    for engine in ("auto", "sets"):
        result = model.check("sup{P(0).eating}: P(0).x", engine=engine, max_states=200_000)
        assert (answer_of(result), result.dense) == ((101, True), True)


def test_a_cycle_that_needs_ever_smaller_delays_is_on_no_grid():
    model = tacheck.loads(
        one("clock x, y;", "a { x <= 1 }, b", "a -> a { guard y > 0 && x < 1; assign y = 0; }, a -> b { }")
    )
    alone = model.check("A<> P.b", engine="sets", time="dense")
    assert alone.verdict is Verdict.UNKNOWN and "no grid" in alone.reason
    both = model.check("A<> P.b")
    assert both.verdict is Verdict.NOT_SATISFIED and "--divergent" in both.explanations[-1].message
    assert model.check("A<> P.b", divergent=True).verdict is Verdict.SATISFIED


@pytest.mark.parametrize("engine", ["states", "sets"])
def test_a_zeno_run_is_named_and_can_be_left_out(cli, tmp_path, engine):
    (tmp_path / "m.xta").write_text(one("clock x;", "a { x <= 900 }, b", "a -> a { }, a -> b { guard x >= 7; }"))
    zeno = cli("check", "m.xta", "-q", "A<> P.b", "--engine", engine)
    assert zeno.code == 1 and "Zeno" in zeno.out and "--divergent" in zeno.out
    assert cli("check", "m.xta", "-q", "A<> P.b", "--engine", engine, "--divergent").code == 0


def test_a_long_stretch_of_zeno_runs_is_ruled_out_in_few_rounds():
    model = tacheck.loads(one("clock x;", "a { x <= 1000000007 }, b", "a -> a { }, a -> b { guard x >= 2; }"))
    result = model.check("A<> P.b", divergent=True, timeout=30)
    assert (result.verdict, result.dense) == (Verdict.SATISFIED, True)


@pytest.mark.parametrize(
    ("limit", "reason"),
    [({"max_memory": "5M"}, "memory ran out"), ({"max_states": 7}, "states, 7"), ({"timeout": 0.5}, "time")],
)
def test_limits(limit, reason):
    model = tacheck.load(MONITOR, {"N": 4})
    result = model.check("E<> forall (i : id_t) suspected[i] && Node(i).up", engine="sets", **limit)
    assert result.verdict is Verdict.UNKNOWN and reason in result.reason
    assert model.check("E<> Node(0).down", engine="sets").verdict is Verdict.SATISFIED


def test_a_small_model_does_not_load_the_diagrams():
    script = "import sys; from tacheck.apps.cli.entry import run; run(['check', 'train-gate']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "tacheck.verify.engines.sets.engine" in loaded and "tacheck.verify.engines.sets.diagrams" not in loaded


@pytest.mark.parametrize("unit", [1, 2, 1000])
def test_where_no_run_is_the_fastest_the_one_shown_is_close(unit):
    model = tacheck.loads(f"""clock x, y; process P() {{ state a {{ x <= {unit} }}, b {{ x <= {unit} }}; init a;
        trans a -> b {{ assign y = 0; }}, b -> b {{ guard y == 0; }}, b -> a {{ guard y >= {unit}; assign x = 0; }}; }}
        system P;""")
    result = model.check("A[] not deadlock", trace="fastest", engine="sets")
    assert 0 < result.trace.steps[-1].time <= 0.1
