"""The symmetries that the analysis finds, held against the reference interpreter."""

import random
from collections import Counter
from fractions import Fraction

import pytest

from support.networks import Network, spell
from support.paths import ROOT
from support.regions import without_counters
from support.subject import Subject, eager_help
from support.twins import FEATURES, TRAPS, Twins
from tacheck.base.errors import RunError
from tacheck.language.loading import formula_of, load_text
from tacheck.language.typecheck.queries import check_formula
from tacheck.model.interpreter.semantics import Semantics, State
from tacheck.model.types import BOOL, Other
from tacheck.verify.analysis.scratch import slots_read
from tacheck.verify.analysis.symmetry.find import symmetries
from tacheck.verify.engines.states.identities import Identities


def permuted(symmetry, state, to):
    cells, clocks = list(state.cells), list(state.clocks)
    for vector, columns in ((cells, symmetry.cells + symmetry.crossed), (clocks, symmetry.clocks)):
        for column in columns:
            for member, value in enumerate([vector[at] for at in column]):
                vector[column[to[member]]] = value
    for slot, offset in symmetry.holders:
        if cells[slot] - offset in symmetry.values:
            cells[slot] = symmetry.values[to[symmetry.values.index(cells[slot] - offset)]] + offset
    return State(tuple(cells), tuple(clocks))


def some_delay(window, rng):
    later = window.earliest() + rng.choice([0, 0, Fraction(1, 3), Fraction(1, 2), 1, 2])
    return later if window.admits(later) else window.earliest()


def walk(network, rng, steps):
    semantics = Semantics(network)
    state = semantics.initial()
    for _ in range(steps):
        yield (moment := semantics.at(state))
        if (transitions := moment.transitions()) and rng.random() < 0.93:
            transition = rng.choice(transitions)
            state = without_counters(network, moment.after(some_delay(transition.window, rng), transition))
        else:
            state = semantics.initial()


def value_of(moment, e):
    try:
        if e.type is Other.TIMED:
            return [moment.holds(e, Fraction(delay, 2)) for delay in range(4)]
        value = moment.semantics.evaluator(moment.state.cells).value(e)
    except RunError:
        return "fails"
    return moment.state.clocks[value] if e.type is Other.CLOCK else bool(value) if e.type == BOOL else value


def behaviour(moment, predicates, rename_state=lambda state: state, rename_move=lambda move: move):
    """All that the contract speaks of. A state and its successors after a delay show the rates too."""
    order = {process: position for position, process in enumerate(moment.network.processes)}
    steps = Counter()
    for transition in moment.transitions():
        sender, *receivers = map(rename_move, transition.action)
        action = (sender, *sorted(receivers, key=lambda move: order[move.process]))
        steps[
            action, transition.window, rename_state(without_counters(moment.network, moment.after(7, transition)))
        ] += 1
    faults = Counter(fault.window for fault in moment.faults if not fault.window.is_empty)
    return moment.delays, rename_state(moment.after(7)), steps, faults, [value_of(moment, e) for e in predicates]


def hold_to_contract(network, predicates, symmetry, rng, steps):
    count = len(symmetry.values)
    assert count >= 2 and list(symmetry.values) == sorted(set(symmetry.values))
    columns = (*symmetry.processes, *symmetry.cells, *symmetry.crossed, *symmetry.clocks)
    assert all(len(set(column)) == len(column) == count for column in columns)
    locations = tuple(tuple(process.slot for process in column) for column in symmetry.processes)
    assert symmetry.cells[: len(locations)] == locations and list(symmetry.holders) == sorted(symmetry.holders)
    for moment in walk(network, rng, steps):
        to = rng.sample(range(count), count)
        to = to[::-1] if to == sorted(to) else to
        identities = Identities([symmetry])
        identities.advance(iter(to))
        expected = behaviour(moment, predicates, lambda s, to=to: permuted(symmetry, s, to), identities.true_move)
        image = moment.semantics.at(permuted(symmetry, moment.state, to))
        assert behaviour(image, predicates) == expected, (moment.state, to)


def found(text, *formulas, steps=25, seed=0, without=(), **constants):
    """The symmetries that suit all the formulas, each held to the contract."""
    system = load_text(text, constants, allow_libraries=True).system
    network, predicates = system.network, []
    for formula in formulas:
        query = check_formula(formula_of(formula), system).query
        predicates += filter(None, (query.target, query.stay, *query.items))
    network = network.but(processes=tuple(process for process in network.processes if process.name not in without))
    result = symmetries(network, predicates)
    network = network.but(counters=network.counters - slots_read(network, *predicates))
    for symmetry in result:
        hold_to_contract(network, predicates, symmetry, random.Random(seed), steps)
    return result


def classes(*arguments, **options):
    return [symmetry.values for symmetry in found(*arguments, **options)]


def check_twins(seed, steps=20):
    twins = Twins(seed)
    text, formulas = spell(twins.xta()), list(map(spell, twins.queries()))
    whole = [s for s in found(text, formulas[0], steps=steps, seed=seed) if len(s.values) == twins.count]
    assert any(symmetry.processes for symmetry in whole) == twins.is_symmetric, text
    for formula in formulas[1:]:
        found(text, formula, steps=2, seed=seed)


@pytest.mark.parametrize("number", range(len(FEATURES)), ids=list(FEATURES))
def test_like_processes_can_change_places(number):
    for lap in range(2):
        check_twins(2 * (number + lap * len(FEATURES)))


@pytest.mark.parametrize("number", range(len(TRAPS)), ids=list(TRAPS))
def test_a_trap_tells_processes_apart(number):
    for lap in range(2):
        check_twins(2 * (number + lap * len(TRAPS)) + 1)


@pytest.mark.parametrize("seed", range(30))
def test_any_network(seed):
    found(spell(Network(seed).xta()), steps=10)


@pytest.mark.parametrize(
    ("file", "formula", "constants", "expected"),
    [
        ("models/fischer.xta", "A[] (sum (i : id_t) P(i).critical) <= 1", {}, [(1, 2, 3, 4)]),
        ("models/fischer.xta", "P(2).writing --> P(2).waiting", {}, [(1, 3, 4)]),
        ("models/fischer.xta", "sup: P(4).x", {}, [(1, 2, 3)]),
        ("models/fischer.xta", "sup: lock", {}, []),
        ("models/fischer.xta", "E<> exists (i : int[1,2]) P(i).critical", {}, [(1, 2), (3, 4)]),
        ("models/fischer.xta", "E<> lock > 2", {}, [(1, 2), (3, 4)]),
        ("models/fischer.xta", "E<> lock != 0 && P(lock).idle", {}, [(1, 2, 3, 4)]),
        ("models/train-gate.xta", "A[] forall (i : id_t) Train(i).on_road imply Gate.down", {}, [(0, 1, 2)]),
        ("models/bridge.xta", "A[] not deadlock", {"PACE": [1, 1, 1, 1]}, []),  # it breaks ties by number
        ("benchmarks/models/bridge.xta", "E<> forall (i : id_t) Walker(i).far", {"N": 5, "PACE": [1, 2, 1, 2, 3]},
            [(0, 2), (1, 3)]),
        ("benchmarks/models/fischer-strict.xta",
            "A[] forall (i : id_t) forall (j : id_t) P(i).inside && P(j).inside imply i == j", {"N": 3}, [(1, 2, 3)]),
        ("benchmarks/models/csma.xta", "A[] not deadlock", {}, []),  # the bus jams one station after the other
        ("benchmarks/models/philosophers.xta", "A[] not deadlock", {}, []),
    ],
)  # fmt: skip
def test_bundled_models(file, formula, constants, expected):
    assert classes((ROOT / file).read_text(encoding="utf-8"), formula, **constants) == expected


def model(shared, *edges, parameters="const id_t i", own="", invariant="true", rest="system P;"):
    """Four processes with one location each."""
    trans = ", ".join(f"s -> s {{ {edge} }}" for edge in edges)
    body = f"{own} state s {{ {invariant} }}; init s; trans {trans};"
    return f"typedef int[0,3] id_t; {shared} process P({parameters}) {{ {body} }} {rest}"


ALL = [(0, 1, 2, 3)]
MARK = "assign a[i] = !a[i];"
CALL = "broadcast chan b; int[0,9] n; bool a[4];"


def looping(body, declarations=""):
    shared = f"bool a[4], c[4], f; int[0,9] n; int g() {{ {declarations} {body} return 0; }}"
    return model(shared, MARK, "assign c[i] = !c[i];", "assign f = g();")


def receiving(update, shared=""):
    return model(CALL + shared, "sync b!; assign n = 0;", f"sync b?; assign {update};", MARK)


CASES = {
    "scalar": (model("typedef scalar[4] s_t; s_t t;", "assign t = i;", "guard t == i;", parameters="const s_t i"), ALL),
    "no parameter": (
        model("", "assign n = 1 - n;", parameters="", own="int n;", rest="A = P(); B = P(); system A, B;"), [(0, 1)]),
    "unused parameter": (model("", "assign n = 1 - n;", own="int n;"), ALL),
    "derived identity": (model("int t;", "assign t = me;", "guard t == i + 1;", own="const int me = i + 1;"), ALL),
    "clashing offsets": (model("int t;", "assign t = i;", "guard t == i + 1;"), []),
    "two templates": (model("chan c[4];", "sync c[i]!;", rest="""process Q(const int[1,4] j) {
        state s, t; init s; trans s -> t { sync c[j - 1]?; }; } system P, Q;"""), ALL),
    "a template for some": (model("chan c[4];", "sync c[i]!;", rest="""process Q(const int[0,1] j) {
        state s, t; init s; trans s -> t { sync c[j]?; }; } system P, Q;"""), [(0, 1), (2, 3)]),
    "two sorts": (model("bool a[4], c[2];", MARK, "assign c[j] = !c[j];", parameters="const id_t i, const int[0,1] j"),
        [*ALL, (0, 1)]),
    "a process per pair": (model("bool a[4];", "assign a[i] = !a[j];", parameters="const id_t i, const id_t j"), []),
    "each the other's other": (model("bool a[2];", "assign a[i] = !a[j];", parameters="const int i, const int j",
        rest="A = P(0, 1); B = P(1, 0); system A, B;"), [(0, 1)]),
    "references into an array": (model("bool a[3];", "guard forall (j : int[0,2]) !a[j]; assign mine = true;",
        parameters="bool &mine", rest="A = P(a[0]); B = P(a[1]); C = P(a[2]); system A, B, C;"), [(0, 1, 2)]),
    "private references": (model("bool a, b;", "assign mine = !mine;", parameters="bool &mine",
        rest="A = P(a); B = P(b); system A, B;"), [(0, 1)]),
    "aliased references": (model("bool a, b, c;", "assign one = !one, two = !one;", parameters="bool &one, bool &two",
        rest="A = P(a, a); B = P(b, c); system A, B;"), []),
    "references to different fields": (model("struct { bool e, f; } a[2];", "assign mine = !a[i].e;",
        parameters="const int i, bool &mine", rest="A = P(0, a[0].e); B = P(1, a[1].f); system A, B;"), []),
    "data": (model("int v;", "select e : int[1,3]; guard v != e; assign v = e;", parameters=""), [(1, 2, 3)]),
    "own array": (model("", "select e : id_t; guard e != i; assign a[e] = !a[e];", own="bool a[4];"), ALL),
    "three indices": (model("bool a[4][4][4];", "select e : id_t; assign a[i][e][i] = !a[e][e][i];"), ALL),
    "clock for each pair": (model("clock x[4][4];", "select e : id_t; guard x[i][e] > 1; assign x[e][i] = 0;"), []),
    "copy between ranges": (model("bool a[4], c[int[1,4]];", MARK, "assign c = a;", "guard c[1];"), [(1, 2, 3)]),
    "copy to truth values": (model("int t[1]; bool c[1];", "assign t[0] = i, c = t;", "guard c[0];"), [(1, 2, 3)]),
    "pairs in a table": (model("const id_t TO[4] = {1, 0, 3, 2}; bool a[4];", "assign a[TO[i]] = !a[i];"),
        [(0, 1), (2, 3)]),
    "complete graph": (model("const bool L[4][4] = {{0,1,1,1}, {1,0,1,1}, {1,1,0,1}, {1,1,1,0}}; bool a[4];",
        "select e : id_t; guard L[i][e]; assign a[e] = !a[i];"), ALL),
    "overflowing offset": (model("", "guard i + 2147483646 != 5;"), [(0, 1)]),
    "filter lock": (model("int[0,4] level[4]; id_t victim[4];", "assign level[i] = j, victim[j] = i;",
        "guard !(exists (k : id_t) k != i && level[k] >= j && victim[j] == i); assign j++;", own="int[0,4] j = 1;"),
        ALL),
    "function in a quantifier": (model("bool a[4]; bool at(int j) { return a[j]; }", MARK,
        "guard exists (j : id_t) at(j);"), ALL),
    "quantifier past the end": (model("bool a[4];", MARK, "guard exists (j : int[0,4]) a[j];"), []),
    "failure between constraints": (model("clock x[4]; int n;", "assign x[i] = 0;", "assign n = 1 - n;",
        "guard forall (j : id_t) x[j] <= 2 && 1 / n;"), []),
    "own rates": (model("clock x[4]; bool a[4];", MARK, invariant="x[i]' == a[i]"), ALL),
    "rates in a quantifier": (model("clock x; bool a[4];", MARK, rest="""process Q() {
        state s { forall (j : id_t) x' == a[j] }; init s; } system P, Q;"""), []),
    "loop that copies": (looping("for (j : id_t) { bool t = a[j]; a[j] = c[j]; c[j] = t; }"), ALL),
    "loop that gathers": (looping("for (j : id_t) { f = f || a[j]; n = n >? c[j]; }"), ALL),
    "nested counting loops": (looping("n = 0; for (j = 0; j < 4; j++) for (k = 0; k < 4; k++) n += a[j] && !a[k];",
        "int j, k;"), ALL),
    "loop that skips": (looping("for (j = 0; j < 4; j++) { if (a[j]) j++; else c[j] = true; }", "int j;"), []),
    "loop that stops halfway": (looping("for (j : id_t) { if (a[j]) return 0; c[j] = true; }"), []),
    "loop with two results": (looping("for (j : id_t) { if (a[j]) return 1; if (c[j]) return 2; }"), []),
    "loop that fails or returns": (looping("for (j : id_t) { if (a[j]) return 1; assert(false); }"), []),
    "loop that reads its count": (looping("n = 0; for (j : id_t) { n++; c[j] = n == 1; }"), []),
    "loop that uses what it adds": (looping("n = 0; for (j : id_t) c[j] = n++;"), []),
    "receivers that call": (receiving("flip(i)", "void flip(int j) { a[j] = !a[j]; }"), ALL),
    "receivers with a reference": (receiving("flip(a[i])", "void flip(bool &v) { v = !v; }"), ALL),
    "receivers that call about another": (
        receiving("put(i, a[i])", "id_t t; bool c[4]; void put(int j, bool v) { j = t; t = j; c[j] = v; }"), []),
    "receivers with different constants": (receiving("a[i] ? (n = 1) : (n = 2)"), []),
    "receivers that read each other": (receiving("a[i] = exists (j : id_t) !a[j]"), []),
    "one receiver at a time": (model("broadcast chan b[4]; id_t t;", "select e : id_t; sync b[e]!;",
        "sync b[i]?; assign t = i;"), ALL),
    "receivers around another": (model(CALL, "sync b!;", "sync b?; assign a[i] = n;", rest="""process Q() {
        state s; init s; trans s -> s { sync b?; assign n = !n; }; }
        A = P(0); B = P(1); C = P(2); D = P(3); system A, D, Q, B, C;"""), [(0, 3), (1, 2)]),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_cases(name):
    text, expected = CASES[name]
    assert classes(text) == expected


def test_a_constant_in_a_queue_only_sets_one_process_apart():
    queue = "id_t q[5]; int[0,4] n; void pop() { int j = 0; n--; while (j < n) { q[j] = q[j + 1]; j++; } q[j] = 0; }"
    text = model(queue, "guard n < 4; assign q[n++] = i;", "guard n > 0 && q[0] == i; assign pop();")
    (symmetry,) = found(text, "A[] q[4] == 0")
    assert symmetry.values == (1, 2, 3) and len(symmetry.holders) == 5


def test_an_identity_that_is_not_declared_constant_stays_where_it_is():
    (symmetry,) = found(model("bool a[4];", MARK, parameters="id_t i"))
    assert len(symmetry.cells) == 2 and not symmetry.holders


def test_processes_that_a_slice_leaves_out_stay_where_they_are():
    text = model("", "assign n = 1 - n;", own="int n;")
    assert classes(text, "E<> forall (j : id_t) P(j).n", without=["P(1)"]) == [(0, 2, 3)]
    assert classes(text, "E<> P(1).n", without=["P(1)"]) == [(0, 1, 2)]


def test_a_meta_variable_that_only_the_query_reads_moves_with_its_process():
    model = Subject("""typedef int[0,2] id_t; meta bool seen[id_t];
        process P(const id_t id) { state b, a; init a; trans a -> b { assign seen[id] = true; }; } system P;""")
    with eager_help():
        result = model.check("sup: sum (i : id_t) seen[i]", engine="states", without=frozenset({"partial-order"}))
    assert result.values[0].value == 3 and "by symmetry" in result.proof


def test_a_trace_through_symmetries_that_do_not_commute():
    """The workers on a lane can change places, and so can the lanes with their workers."""
    model = Subject("""int[0,9] c[2]; process W(const int[0,1] lane) { state a, b, d, e; init a;
        trans a -> b { assign c[lane]++; }, b -> d { assign c[lane]++; }, d -> e { assign c[lane]++; }; }
        A = W(0); B = W(0); C = W(1); D = W(1); system A, B, C, D;""")
    with eager_help():
        result = model.check("sup: sum (i : int[0,1]) c[i]", engine="states")
    assert result.trace.steps[-1].state.variables == {"c[0]": 6, "c[1]": 6} and "by symmetry" in result.proof


def test_identities_that_are_far_apart():
    model = Subject("""int32_t owner; process P(const int32_t me) { state a, b; init a;
        trans a -> b { guard owner == 0; assign owner = me; }, b -> a { guard owner == me; assign owner = 0; }; }
        A = P(-2000000000); B = P(7); C = P(9); D = P(2000000000); system A, B, C, D;""")
    with eager_help():
        result = model.check("E<> deadlock", engine="states")
    assert (result.verdict.value, result.states) == ("not satisfied", 2) and "by symmetry" in result.proof
