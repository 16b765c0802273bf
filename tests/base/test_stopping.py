"""The time limit and Ctrl-C end a query at any stage. Each test counts the work done after the stop, not the time."""

import math
import threading
from contextlib import nullcontext
from functools import cache

import pytest

import tacheck
from support.paths import CASES
from support.processes import HUNG
from tacheck import Verdict
from tacheck.base import stopping
from tacheck.language.loading import load_text
from tacheck.model import code as c
from tacheck.native.budget import Budget, LimitReached
from tacheck.native.jit import llvm, tiers
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.symmetry.find import symmetries
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.states.engine import StatesEngine
from tacheck.verify.engines.states.search import Search

STATEMENTS = "".join(f"if (a[id] > {i % 7}) b = (b + {i}) % 100;" for i in range(1500))
LONG = f"""int a[4], b;
process P(const int[0,3] id) {{ void f() {{ {STATEMENTS} }} state s; init s; trans s -> s {{ assign f(); }}; }}
system P;"""
SHORT = "int n; process P() { state a; init a; trans a -> a { guard n < %d; assign n++; }; } system P;"


@cache
def long_system():
    return load_text(LONG, {}).system


def stop_when(monkeypatch, condition):
    """The time limit is reached when the condition holds, however long that takes."""
    monkeypatch.setattr(Budget, "deadline", property(lambda _: 0 if condition() else math.inf))


def after_the_stop(work):
    budget = Budget(timeout=1)
    return budget.supervise(lambda: (budget._stop(), work())[1])


@pytest.mark.parametrize(
    "stage",
    [
        lambda system: Facts(system.network),
        lambda system: Program(system.network),
        lambda system: symmetries(system.network, []),
        lambda system: system.for_runs(),
    ],
    ids=["analysis", "code generation", "symmetry", "checking for random runs"],
)
def test_a_long_pass_over_the_model_is_cut_short(stage):
    system = long_system()

    def steps_until_it_raises():
        with pytest.raises(LimitReached, match="time limit"):
            stage(system)
        return stopping._thread.late_steps

    assert after_the_stop(steps_until_it_raises) == stopping.GRACE_STEPS


def test_a_short_pass_may_finish():
    (edge,) = load_text(SHORT % 3, {}).system.network.processes[0].template.edges
    assert after_the_stop(lambda: len(list(c.walk(edge.guard)))) == 3


@pytest.fixture
def held_compiler(monkeypatch, tmp_path):
    """LLVM does not return until `go` is set. `calls` has the IR that it was given."""
    tacheck.loads(SHORT % 1).check("E<> n == 1")  # loads the kernels
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    go, calls, compile_object = threading.Event(), [], llvm.compile_object

    def held(ir, *, optimise):
        calls.append(ir)
        go.wait(HUNG)
        return compile_object(ir, optimise=optimise)

    monkeypatch.setattr(llvm, "compile_object", held)
    yield go, calls
    go.set()


def test_a_query_does_not_wait_for_llvm_and_the_next_takes_up_its_work(held_compiler, monkeypatch):
    go, calls = held_compiler
    stop_when(monkeypatch, lambda: calls and not go.is_set())
    model = tacheck.loads(SHORT % 7001)
    result = model.check("E<> n == 2", timeout=1)
    assert (result.verdict, result.reason) == (Verdict.UNKNOWN, "the time limit of 1 s was reached")
    go.set()
    assert model.check("E<> n == 2").verdict is Verdict.SATISFIED and calls.count(calls[0]) == 1


def test_an_audit_does_not_wait_for_llvm(held_compiler, monkeypatch):
    stop_when(monkeypatch, lambda: held_compiler[1])
    audit = tacheck.loads(SHORT % 7002).audit(timeout=1)
    assert not audit.complete and "time limit" in audit.reasons[0]


def test_the_optimiser_is_not_waited_for_past_the_time_limit(held_compiler, monkeypatch):
    go, _ = held_compiler
    monkeypatch.setattr(tiers, "_quick_optimisers", {})
    go.set()
    code = tiers.Tiered.of("define i64 @f() { ret i64 7 }")
    go.clear()
    Budget(timeout=0.001).supervise(lambda: code.ran_for(1000))
    tiers.finish_caching()
    assert [thread.is_alive() for thread in tiers._quick_optimisers] == [True]


@pytest.mark.parametrize("by_ctrl_c", [False, True], ids=["time limit", "Ctrl-C"])
@pytest.mark.parametrize(("scale", "threads"), [(1, 2), (100, 1)])
def test_a_search_that_is_slow_to_store_its_states_stops_storing(monkeypatch, scale, threads, by_ctrl_c):
    searches, counts, closed = [], [], threading.Event()
    explore, close, stop = StatesEngine.explore, Search.close, Budget._stop

    def stored():
        return sum(shard.count for search in searches[:1] for shard in search._shards)

    def is_due():
        if stored() > 30_000 and by_ctrl_c:
            raise KeyboardInterrupt
        return stored() > 30_000

    def closing(search):
        if search is searches[0]:
            counts.append(stored())
            closed.set()
        close(search)

    monkeypatch.setattr(StatesEngine, "explore", lambda *given: searches.append(new := explore(*given)) or new)
    monkeypatch.setattr(Search, "close", closing)
    monkeypatch.setattr(Budget, "_stop", lambda budget: (stop(budget), counts.append(stored())))
    stop_when(monkeypatch, is_due)
    times = {"EARLY": 950, "LATE": 1050, "SLOW": 200, "TIMEOUT": 1301}
    model = tacheck.load(CASES / "limits" / "monitor.xta", constants={name: n * scale for name, n in times.items()})
    formula = "E<> forall (i : id_t) suspected[i] && Node(i).up"
    with pytest.raises(KeyboardInterrupt) if by_ctrl_c else nullcontext():
        assert "time limit" in model.check(formula, threads=threads, engine="states", max_memory="1G").reason
    assert closed.wait(HUNG) and max(counts) - min(counts) <= 200  # a thread may finish the state at hand
