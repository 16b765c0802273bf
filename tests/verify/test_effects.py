"""Who reads and writes what, and what may fail: worked out by hand, and held against the reference interpreter."""

import random

import pytest

from support.networks import Network, spell
from support.twins import Twins
from tacheck.language.loading import formula_of, load_text
from tacheck.language.typecheck.queries import check_formula
from tacheck.model.code import Space
from tacheck.model.interpreter.semantics import Semantics
from tacheck.verify.analysis.effects import Effects
from tacheck.verify.analysis.influence import Influence
from tacheck.verify.analysis.scratch import scratch_slots
from tacheck.verify.analysis.symmetry.find import symmetries
from verify.test_symmetry import walk

SHARED = """int[0,2] n, k, a[3]; bool b; struct { int[0,2] x, y; } s[2]; const int NEXT[3] = {1, 2, 0};
    void set(int i) { a[i + 1] = 1; } void step(int[0,2] &r) { r++; } void moved(int i) { i = n; a[i] = 1; }
    void copy(int[0,2] &to[3], int[0,2] &from) { to[2] = from; } bool mark() { k = 1; return true; }
    int[0,2] other() { return 2 - n; }"""


def system_with(update):
    own = "int[0,2] v[2]; int get(int i) { return v[i]; }"
    process = f"process P(const int[0,1] id) {{ {own} state L; init L; trans L -> L {{ assign {update}; }}; }}"
    return load_text(f"{SHARED} {process} system P;", {}).system


def names(network, cells):
    return " ".join(sorted(network.slots[slot].name for space, slot in cells if space is Space.STATE))


@pytest.mark.parametrize(
    ("update", "needs", "changes", "may_fail"),
    [
        ("n++", "", "n", True),
        ("n = (n + 1) % 3", "", "n", False),
        ("n = other()", "", "n", False),
        ("k = n++", "n", "k n", True),
        ("k = (n = (n + 1) % 3)", "n", "k n", False),
        ("b = b || mark()", "b", "b k", False),
        ("a[id] = k", "k", "a[1]", False),
        ("a[NEXT[id]] = 0", "", "a[2]", False),
        ("a[id + 2] = 0", "", "a[0] a[1] a[2]", True),
        ("a[n] = (a[n] + 1) % 3", "n", "a[0] a[1] a[2]", False),
        ("a[n] = a[k]", "a[0] a[1] a[2] k n", "a[0] a[1] a[2]", False),
        ("s[b].y = s[id].x", "b s[1].x", "s[0].y s[1].y", False),
        ("s[0] = s[1]", "s[1].x s[1].y", "s[0].x s[0].y", False),
        ("set(id)", "", "a[2]", False),
        ("moved(id)", "n", "a[0] a[1] a[2]", True),
        ("step(v[id])", "", "P(1).v[1]", True),
        ("copy(a, b ? n : k)", "b k n", "a[2]", False),
        ("b = forall (i : int[0,1]) a[2 * i] > 0", "a[0] a[2]", "b", False),
        ("n = 2 / k", "k", "n", True),
    ],
)
def test_an_update(update, needs, changes, may_fail):
    network = system_with(update).network
    influence, process = Influence(network, Effects()), network.processes[1]
    (use,) = influence.parts[process].edges.values()
    assert (names(network, use.needs), names(network, use.changes)) == (needs, changes)
    assert any(process in group for group in influence.fallible) == may_fail


@pytest.mark.parametrize(
    ("predicate", "needs"),
    [
        ("P(1).L", "P(1)"),
        ("P(b).v[0] > 0", "P(0).v[0] P(1).v[0] b"),
        ("exists (i : int[0,1]) P(i).v[1 - i] > 0", "P(0).v[1] P(1).v[0]"),
        ("P(b).get(1) > 0", "P(0) P(0).v[1] P(1) P(1).v[1] b"),
    ],
)
def test_a_query(predicate, needs):
    system = system_with("n = 0")
    target = check_formula(formula_of(f"E<> {predicate}"), system).query.target
    assert names(system.network, Influence(system.network, Effects()).read_by(target)) == needs


def test_calls_that_double_the_places_at_each_level_stay_cheap():
    functions = "".join(f"void f{n + 1}(int i) {{ f{n}(i); f{n}(i + {2**n}); }}" for n in range(28))
    process = "process P() { state L; init L; trans L -> L { assign f28(0); }; }"
    network = load_text(f"bool a[2]; void f0(int i) {{ a[i] = 1; }} {functions} {process} system P;", {}).system.network
    (edge,) = network.processes[0].template.edges
    assert 0 < len(Effects().of_updates(edge.updates).accesses) < 50_000


@pytest.mark.parametrize(
    ("update", "needs", "changes"), [("set(id)", "", "a[0] a[1] a[2]"), ("copy(a, k)", "k", "a[0] a[1] a[2]")]
)
def test_when_there_is_no_room_for_arguments_a_call_may_touch_any_element(update, needs, changes, monkeypatch):
    monkeypatch.setattr("tacheck.verify.analysis.effects._MOST_SUBSTITUTED", 0)
    network = system_with(update).network
    (use,) = Influence(network, Effects()).parts[network.processes[1]].edges.values()
    assert (names(network, use.needs), names(network, use.changes)) == (needs, changes)


def test_a_false_invariant_can_hide_a_clash_of_rates():
    """With the first P in `stops` and the second in `barred` the rates clash. The other way round, they are not met."""
    text = """clock x; broadcast chan go; process Runs() { state L { x' == 1 }; init L; trans L -> L { sync go!; }; }
        process P(const int[0,1] id) { state L, stops { x' == 0 }, barred { %s }; init L;
            trans L -> stops { sync go?; }, L -> barred { sync go?; }; } system Runs, P;"""
    found = [symmetries(load_text(text % invariant, {}).system.network, []) for invariant in ("x <= 5", "false")]
    assert [len(own) for own in found] == [1, 0]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("generator", [Network, Twins])
def test_the_interpreter_keeps_to_what_is_found(generator, seed):
    """An action changes only the cells that it may. Those that it does not need, and scratch, affect no other."""
    network, rng = load_text(spell(generator(seed).xta()), {}, allow_libraries=True).system.network, random.Random(seed)
    influence, scratch = Influence(network, Effects()), scratch_slots(network, Effects())
    assert not scratch & {process.slot for process in network.processes}
    for moment in walk(network, rng, 10):
        assert influence.fallible or not moment.faults
        cells = moment.state.cells
        for transition in moment.transitions():
            uses = [influence.parts[move.process].edges[move.edge] for move in transition.action]
            needs, changes = ({n for use in uses for space, n in use[i] if space is Space.STATE} for i in (0, 1))
            changes |= {move.process.slot for move in transition.action}
            assert {n for n, value in enumerate(transition.target.cells) if value != cells[n]} <= changes
            free = scratch | (set(range(len(cells))) - needs - changes)
            other = [rng.choice(slot.type.values) if n in free else cells[n] for n, slot in enumerate(network.slots)]
            after = Semantics(network).update(other, transition.action)[0]
            assert all(after[n] == transition.target.cells[n] for n in changes - scratch)
