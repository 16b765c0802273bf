"""The state graph has exactly the reachable states and edges, or says that it may not."""

import signal

import networkx as nx
import pytest

import tacheck
from support.differential import Subject, top_of
from support.networks import Network, spell
from support.oracle import Oracle, TooLarge
from support.paths import CASES, ROOT
from support.processes import on_posix
from tacheck.base.errors import RunError
from tacheck.native.budget import Budget
from tacheck.tools.simulate import exploring
from tacheck.verify.portfolio.searcher import Prepared

ENDLESS = "void spin() { while (true) {} } process P() { state a; init a; trans a -> a { assign spin(); }; } system P;"


def explore(network, max_states, ticks=False):
    return exploring.explore(
        Prepared(network), exploring.Request(max_states, 10**6, ticks, None, None, False), Budget()
    )[0]


def process(locations, edges, declarations="clock x, y;"):
    return f"{declarations} process P() {{ state {locations}; init a; trans {edges}; }} system P;"


def graph_of(*parts, **options):
    return tacheck.loads(process(*parts)).state_graph(**options)


def edges_of(graph):
    return {(data["moves"][0][3:], data["delay"]) for _, _, data in graph.edges(data=True)}


def agrees_with_plain_ticks(seed):
    network = Network(seed)
    checked = Subject(spell(network.xta())).system.network
    try:
        oracle = Oracle(checked, top_of(network), dense=False, differences="differences" in network.features, most=1500)
        space = explore(checked, 2000)
    except TooLarge:
        return
    except RunError:  # the graph also sees failures between whole time units
        assert oracle.fails or "errors" in network.features
        return
    assert not oracle.fails
    cells = [node.cells for node in space.nodes]
    assert sorted(cells) == sorted(oracle.discrete_states())
    steps = {(source[0], target[0]) for source, target, delay in oracle.graph.edges(data="delay") if not delay}
    assert {(cells[link.source], cells[link.target]) for link in space.links} == steps
    assert {node.cells for node in explore(checked, 5000, ticks=True).nodes} == set(cells)


@pytest.mark.parametrize("seed", range(60))
def test_random_networks_have_the_states_and_edges_of_plain_ticks(seed):
    agrees_with_plain_ticks(seed)


@pytest.mark.parametrize(
    "path",
    [
        *(ROOT / f"models/{name}.xta" for name in ("bridge", "zombies")),
        *(CASES / f"time/{name}.xta" for name in ("cap_diagonal", "cap_variable_bound", "gcd_closed", "gcd_strict")),
        CASES / "pitfalls/bridge-in-seconds.xta",
    ],
    ids=lambda path: path.stem,
)
def test_the_states_are_those_of_the_native_search(path):
    subject = Subject(path.read_text(encoding="utf-8"))
    space = explore(subject.system.network, 5000)
    assert not any(node.cut for node in space.nodes)
    assert {node.cells for node in space.nodes} == subject.stored_cells("reduced")


def test_the_river_puzzle():
    graph = tacheck.load("wolf-goat-cabbage").state_graph()
    assert isinstance(graph, nx.MultiDiGraph) and graph.graph == {"complete": True, "caveats": []}
    assert (len(graph), graph.number_of_edges()) == (10, 20)
    goal = next(node for node, variables in graph.nodes(data="variables") if all(variables.values()))
    assert [len(path) for path in nx.all_shortest_paths(graph, 0, goal)] == [8, 8]
    assert [node for node, initial in graph.nodes(data="initial") if initial] == [0]
    assert {delay for _, _, delay in graph.edges(data="delay")} == {"≥ 1"}


def test_large_constants_cost_nothing():
    edges = "a -> b { guard x >= 1000000; assign x = 0; }, b -> c { guard y == 3000000 && x == 1000000; }"
    graph = graph_of("a { x <= 5000000 }, b, c, d", edges + ", b -> d { guard y <= 1000000 && x >= 1000000; }")
    assert graph.graph["complete"]
    assert edges_of(graph) == {("a -> b", "[1000000, 5000000]"), ("b -> c", "1000000")}


def test_a_strict_bound_is_admitted(cli, tmp_path):
    (tmp_path / "m.xta").write_text(process("a, b", "a -> b { guard x > 0 && x < 1; }"))
    done = cli("graph", "m.xta", "-o", "m.dot")
    assert done.code == 0
    for text in (done.err, (tmp_path / "m.dot").read_text(encoding="utf-8")):
        assert "Only whole delays were followed" in text


def test_ticks():
    graph = graph_of("a, b", "a -> b { guard x >= 2; }", ticks=True)
    assert [label for _, label in graph.nodes(data="label")] == ["P.a\nx = 0", "P.a\nx = 1", "P.a\nx ≥ 2", "P.b"]
    assert sorted((a, b) for a, b, moves in graph.edges(data="moves") if not moves) == [(0, 1), (1, 2), (2, 2), (3, 3)]


def test_deadlocks_are_marked_and_cut_states_are_not():
    graph = graph_of("a, b { x <= 3 }, c", "a -> b { guard x <= 2; }, b -> c {}")
    assert [stuck for _, stuck in graph.nodes(data="deadlock")] == [True, False, True]
    graph = graph_of("a", "a -> a { assign n++; }", "int n;", max_states=5)
    assert [node for node, cut in graph.nodes(data="cut") if cut] == [4] and len(graph) == 5
    assert not any(stuck for _, stuck in graph.nodes(data="deadlock"))
    assert graph.graph == {"complete": False, "caveats": ["Cut at 5 states: the model has more."]}
    assert graph_of("a, b", "a -> b {}", max_states=2).graph["complete"]


def test_the_end_of_a_long_wait_is_drawn_though_the_clocks_take_too_many_values():
    graph = graph_of(
        "a { x <= 5000001 }, b { x <= 5000001 }, c",
        "a -> b { guard x >= 1; assign y = 0; }, b -> c { guard x - y >= 5000001; }",
        max_explored=1000,
    )
    assert "Cut short" in graph.graph["caveats"][0]
    assert edges_of(graph) == {("a -> b", "[1, 5000001]"), ("b -> c", "0")}


def test_a_counter_fails_only_where_a_run_does():
    edges = "a -> b { assign n++; }, b -> a { assign n--; }"
    assert len(graph_of("a, b", edges, "meta int[0,100000] n;")) == 2
    assert [label for _, label in graph_of("a, b", edges, "meta int n;", by="n").nodes(data="label")] == [
        "n = 0",
        "n = 1",
    ]
    with pytest.raises(tacheck.RunError, match="would be -1"):
        graph_of("a, b", edges.replace("n--", "n -= 2"), "meta int[0,100000] n;")


@pytest.mark.parametrize("options", [{}, {"ticks": True}, {"by": "P"}, {"at": "!P.b"}])
def test_a_deadlock_that_only_a_fractional_delay_leads_to_is_told(options):
    def caveats(guard):
        edges = f"a -> b {{}}, b -> c {{ guard x <= 0; assign n = -1; }}, b -> c {{ guard {guard}; }}"
        model = process("a { x <= 1 }, b, c; urgent b", edges, "clock x; int n;")
        return tacheck.loads(model).state_graph(**options).graph["caveats"]

    assert caveats("x >= 1") == ["Fractional delays lead to a deadlock that whole ones do not, and that is not marked."]
    assert caveats("x >= 0") == []


def test_a_goal_between_two_ticks_is_marked(cli, tmp_path):
    (tmp_path / "m.xta").write_text(process("a, b", "a -> b { guard x >= 9; }"))
    graph = exported(cli, tmp_path, "m.xta", "-q", "E<> x > 3 && x < 4")
    assert [goal for _, goal in graph.nodes(data="goal")] == [True, False]


@on_posix
def test_an_endless_function_can_be_interrupted(cli, tmp_path):
    (tmp_path / "m.xta").write_text(ENDLESS)
    usual = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        assert cli("graph", "m.xta", "--max-states", "1000000", "-o", "m.dot").code == 130
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)


def test_a_failing_model(cli, tmp_path):
    (tmp_path / "m.xta").write_text(process("a", "a -> a { assign n++; }", "int[0,2] n;"))
    done = cli("graph", "m.xta", "-o", "m.svg")
    assert done.code == 4 and "m.xta:1:" in done.err and not (tmp_path / "m.svg").exists()
    with pytest.raises(tacheck.Error):
        tacheck.load(tmp_path / "m.xta").state_graph()


def exported(cli, tmp_path, *arguments):
    assert cli("graph", *arguments, "-o", "g.GraphML").code == 0
    return nx.read_graphml(tmp_path / "g.GraphML", force_multigraph=True)


def test_the_marked_run_respects_the_clocks(cli, tmp_path):
    edges = "a -> c { guard x >= 5; }, a -> b {}, b -> c {}"
    (tmp_path / "m.xta").write_text(process("a, b, c", edges))
    for query, run in (("E<> P.c", ["P: a -> c"]), ("A[] P.c imply x >= 2", ["P: a -> b", "P: b -> c"])):
        graph = exported(cli, tmp_path, "m.xta", "-q", query)
        assert [data["locations.P"] for _, data in graph.nodes(data=True) if data["goal"]] == ["c"]
        assert [data["moves"] for _, _, data in graph.edges(data=True) if data["run"]] == run
    assert "No state in this graph is a goal" in cli("graph", "m.xta", "-q", "E<> false", "-o", "g.dot").err


def test_show_and_hide(cli, tmp_path):
    def label(*options):
        return exported(cli, tmp_path, "bridge", "--max-states", "9", *options).nodes["0"]["label"].split("\n")

    assert label("--show", "Torch,group") == ["Torch.free", "group = 0"]
    assert label("--show", "Walker", "--hide", "Walker(1),Walker(2)") == ["Walker(0).near", "Walker(3).near"]
    assert label("--hide", "Walker,slowest") == ["Torch.free", "group = 0"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "g.txt"], ".graphml"),
        (["-o", "nowhere/g.svg"], "cannot write"),
        (["-o", "g.svg", "--show", "Torc"], "did you mean 'Torch'"),
        (["-o", "g.svg", "-q", "A<> Torch.free"], "E<> or an A[]"),
        (["-o", "g.svg", "-q", "E<> nothing"], "nothing"),
        (["-o", "g.svg", "-q", ""], "error"),
        (["-o", "g.svg", "--max-states", "0"], "--max-states"),
    ],
)
def test_bad_options(cli, options, message):
    done = cli("graph", "bridge", *options)
    assert done.code == 2 and message in done.err


@pytest.mark.parametrize("size", [["--max-states", 10**6], ["--by", "P(1)", "--max-explored", 10**9]])
def test_a_time_limit_leaves_no_graph(cli, tmp_path, size):
    outcome = cli("graph", "fischer", "-D", "N=14", *size, "--timeout", 0.3, "--max-memory", "1G", "-o", "g.dot")
    assert outcome.code == 3 and "time limit of 0.3 s" in outcome.err and not (tmp_path / "g.dot").exists()
