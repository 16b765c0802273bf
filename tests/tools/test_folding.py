"""A folded graph has exactly the nodes, edges and least times of the runs with whole delays."""

import json
import shlex
import shutil
import subprocess
from itertools import combinations
from random import Random

import networkx as nx
import pytest

import tacheck
from support.differential import top_of
from support.networks import Network, spell
from support.oracle import Oracle, TooLarge
from support.paths import CORPUS
from tacheck.language.loading import formula_of
from tacheck.tools.batch import Verifier
from tacheck.tools.simulate.exploring import Folding
from tacheck.tools.simulate.graphs import folding_of, state_space
from tacheck.verify.query.options import Options

DEMOS = CORPUS / "DEIS-Tools+uppaal-models/Demos/Symbolic"


def process(locations, edges, declarations="clock x, y;"):
    return f"{declarations} process P() {{ state {locations}; init a; trans {edges}; }} system P;"


def times_of(graph):
    return {(graph.nodes[a]["label"], graph.nodes[b]["label"]): time for a, b, time in graph.edges(data="time")}


def by_plain_ticks(oracle, is_node, slots):
    """The least times, from Dijkstra's search on the oracle's graph. Only variables are chosen, so a change shows."""

    def key(state):
        return tuple(state[0][slot] for slot in slots)

    start = oracle.initial, not is_node(oracle.initial[0])
    inner, arrivals, waiting, entries = nx.DiGraph(), {}, [start], {"start" if start[1] else key(start[0]): {start}}
    inner.add_node(start)
    while waiting:
        state, is_due = spot = waiting.pop()
        for _, after, delay in oracle.graph.out_edges(state, data="delay"):
            due = is_due or key(after) != key(state)
            onward = after, due and not is_node(after[0])
            if onward not in inner:
                inner.add_node(onward)
                waiting.append(onward)
            if due and is_node(after[0]):
                arrivals.setdefault(spot, set()).add(key(after))
                entries.setdefault(key(after), set()).add(onward)
            elif not (delay and inner.has_edge(spot, onward)):
                inner.add_edge(spot, onward, weight=int(delay))
    least = {}
    for node, spots in entries.items():
        for spot, time in nx.multi_source_dijkstra_path_length(inner, spots).items():
            for target in arrivals.get(spot, ()):
                least[node, target] = min(time, least.get((node, target), time))
    return set(entries), least


def agrees_with_plain_ticks(seed):
    """Gives whether anything was compared."""
    generated, random = Network(seed), Random(seed)
    model = tacheck.loads(spell(generated.xta()))
    network = model._loaded.system.network
    try:
        differences = "differences" in generated.features
        oracle = Oracle(network, top_of(generated), dense=False, differences=differences, most=1500)
    except TooLarge:
        return False
    who = random.choice(network.processes)
    places = random.sample(range(len(who.template.locations)), min(2, len(who.template.locations)))
    at = " || ".join(f"{who.name}.{who.template.locations[place].name}" for place in places)
    stays = {p.slot for p in network.processes if any(edge.source == edge.target for edge in p.template.edges)}
    slots = sorted(
        random.sample(free := sorted(set(range(len(network.slots))) - stays - network.counters), min(2, len(free)))
    )
    folding = Folding(folding_of(model._loaded.system, formula_of(at), []).at if seed % 3 else None, slots)
    try:
        space = state_space(Verifier(model._loaded), 1000, Options(), folding=folding)
    except tacheck.RunError:
        assert oracle.fails
        return False
    assert not oracle.fails
    nodes, least = by_plain_ticks(oracle, lambda cells: not folding.at or cells[who.slot] in places, slots)
    keys = [tuple(node.cells[slot] for slot in slots) for node in space.nodes]
    if folding.at and who.template.initial not in places:
        keys[0] = "start"
    assert len(keys) == len(nodes) and set(keys) == nodes
    assert {(keys[link.source], keys[link.target]): link.way.time for link in space.links} == least
    return bool(least)


def test_random_networks_fold_as_plain_ticks_do():
    assert sum(map(agrees_with_plain_ticks, range(60, 100))) >= 8


def test_the_bridge_has_a_node_for_each_situation_and_the_pace_of_each_group():
    graph = tacheck.load("bridge").state_graph(at="Torch.free")
    assert graph.graph == {"complete": True, "caveats": [], "faithful": True}
    assert len(graph) == 2 * 2**4 - 2
    for a, b, time in graph.edges(data="time"):
        before, after = graph.nodes[a]["locations"], graph.nodes[b]["locations"]
        assert time == max(pace for i, pace in enumerate((1, 2, 5, 10)) if before[w := f"Walker({i})"] != after[w])


def test_a_path_that_no_run_takes_is_named(cli, tmp_path):
    edges = "a -> b { assign n = 1; }, a -> c {}, c -> b {}, b -> d { guard n == 1; }"
    (tmp_path / "m.xta").write_text(process("a, b, c, d", edges, "int n;"))
    said = cli("graph", "m.xta", "--by", "P", "-o", "g.dot").err
    assert "merging shows paths that no run takes.\nOne of them:\n  P.a\n  P.c\n  P.b\n  P.d\n" in said
    assert "no run takes" in (tmp_path / "g.dot").read_text(encoding="utf-8")
    assert "no run" not in cli("graph", "m.xta", "--by", "P,n", "-o", "g.dot").err


def test_large_constants_cost_nothing_while_nothing_new_can_happen():
    edges = "a -> b { guard x >= 1000003; assign x = 0; }, b -> c { guard x >= 7; }"
    graph = tacheck.loads(process("a { x <= 5000000 }, b, c", edges)).state_graph(by="P", max_explored=20)
    assert graph.graph["complete"] and times_of(graph) == {("P.a", "P.b"): 1000003, ("P.b", "P.c"): 7}


def test_a_start_that_does_not_meet_the_predicate_and_a_loop():
    edges = "a -> b { guard x >= 2; assign x = 0; }, b -> a { guard x >= 3; assign x = 0; }"
    graph = tacheck.loads(process("a, b", edges)).state_graph(at="P.b")
    assert times_of(graph) == {("P.a", "P.b"): 2, ("P.b", "P.b"): 5}


def test_a_predicate_on_clocks_and_a_deadlock_between_nodes():
    graph = tacheck.loads(process("a, b, c", "a -> b { assign x = 0; }, b -> c {}")).state_graph(at="P.b && x >= 4")
    assert times_of(graph) == {("P.a", "P.b"): 4} and "whole times" in graph.graph["caveats"][0]
    assert [stuck for _, stuck in graph.nodes(data="deadlock")] == [True, True]


def test_a_cut_graph_says_so():
    model = tacheck.loads(process("a", "a -> a { guard n < 99; assign n++, m = n / 50; }", "int n, m;"))
    assert model.state_graph(by="m").graph["complete"]
    graph = model.state_graph(by="m", max_explored=10)
    assert "Cut short" in graph.graph["caveats"][0] and list(graph.nodes(data="cut")) == [(0, True)]
    graph = model.state_graph(by="n", max_states=3)
    assert graph.graph["caveats"] == ["Cut at 3 nodes: the graph has more."]
    assert [cut for _, cut in graph.nodes(data="cut")] == [False, False, True]


@pytest.mark.parametrize("folded", [[], ["--by", "P"]])
def test_the_marked_run_is_the_kind_that_is_asked_for(cli, tmp_path, folded):
    (tmp_path / "m.xta").write_text(process("a, b, c", "a -> c { guard x >= 5; }, a -> b {}, b -> c { guard x >= 1; }"))
    for trace, run in (("shortest", {"a -> c"}), ("fastest", {"a -> b", "b -> c"}), ("none", set())):
        assert cli("graph", "m.xta", "-q", "E<> P.c", "--trace", trace, *folded, "-o", "g.graphml").code == 0
        edges = nx.read_graphml(tmp_path / "g.graphml").edges(data=True)
        assert {data["moves"][3:] for _, _, data in edges if data["run"]} == run


def test_a_failing_model_or_predicate(cli, tmp_path):
    (tmp_path / "m.xta").write_text(process("a", "a -> a { guard n < M; assign n++; }", "const int M = 2; int[0,2] n;"))
    for options, message in ((["-D", "M=3", "--by", "P"], "m.xta:1:"), (["--at", "1 / (2 - n)"], "--at:1:")):
        done = cli("graph", "m.xta", *options, "-o", "m.svg")
        assert done.code == 4 and message in done.err and not (tmp_path / "m.svg").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "now"], "is a clock"),
        (["--by", "Torc"], "did you mean 'Torch'"),
        (["--by", ""], "names nothing"),
        (["--at", "E<> Torch.free"], "leave out E<>"),
        (["--at", "Torch.fre"], "did you mean 'free'"),
        (["--at", ""], "error"),
        (["--at", "true", "--ticks"], "cannot show ticks"),
    ],
)
def test_bad_options(cli, options, message):
    done = cli("graph", "bridge", "-o", "g.dot", *options)
    assert done.code == 2 and message in done.err


def test_the_advice_can_be_pasted(cli):
    said = cli("graph", "bridge", "-D", "PACE={1, 2, 5, 8}", "-o", "my graph.dot").err
    commands = [line.partition("#") for line in said.splitlines() if line.startswith("  tacheck")]
    assert len(commands) == 2 and "--at Torch.free" in commands[0][0]
    for command, _, size in commands:
        assert cli(*shlex.split(command)[1:]).err.startswith(size.strip())


PUZZLES = [("bridge", 30, 56, 17), ("wolf-goat-cabbage", 10, 10, 7), ("zombies", 16, 17, 11)]


@pytest.mark.parametrize(("puzzle", "nodes", "lines", "best"), PUZZLES)
def test_a_puzzles_graph_is_the_textbooks(cli, tmp_path, puzzle, nodes, lines, best):
    assert cli("solve", puzzle, "--graph", "g.graphml").code == 0
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert not graph.is_directed() and (len(graph), graph.number_of_edges()) == (nodes, lines)
    (goal,) = (node for node, is_goal in graph.nodes(data="goal") if is_goal)
    plan = graph.edge_subgraph((a, b) for a, b, in_plan in graph.edges(data="plan") if in_plan)
    assert nx.shortest_path_length(graph, "0", goal, "duration") == best
    assert nx.shortest_path_length(plan, "0", goal, "duration") == plan.size("duration") == best


@pytest.mark.skipif(not shutil.which("dot"), reason="dot is not on PATH")
@pytest.mark.parametrize("puzzle", [row[0] for row in PUZZLES])
def test_no_label_of_a_puzzle_touches_another(cli, tmp_path, puzzle):
    cli("solve", puzzle, "--graph", "g.dot")
    drawn = json.loads(subprocess.run(["dot", "-Tjson", tmp_path / "g.dot"], capture_output=True, check=True).stdout)
    texts = [
        (number, *op["pt"], op["width"])
        for number, part in enumerate([*drawn["objects"], *drawn["edges"]])
        for op in part["_ldraw_"]
        if op["op"] == "T"
    ]
    assert len(texts) > 20
    for (a, ax, ay, a_width), (b, bx, by, b_width) in combinations(texts, 2):
        assert a == b or abs(ay - by) > 12 or ax + a_width + 2 < bx or bx + b_width + 2 < ax


def test_a_puzzle_without_a_plan_still_has_its_graph(cli, tmp_path):
    done = cli("solve", "zombies", "--humans", "4", "--zombies", "4", "--graph", "g.graphml")
    assert done.code == 1 and not any(is_goal for _, is_goal in nx.read_graphml(tmp_path / "g.graphml").nodes("goal"))


@pytest.mark.skipif(not DEMOS.exists(), reason="the corpus is absent")
def test_the_corpus_shows_mutual_exclusion_and_a_queue():
    graph = tacheck.load(DEMOS / "fischer.xml").state_graph(by="P(1),P(2)")
    assert len(graph) == 13 and "P(1).cs\nP(2).cs" not in dict(graph.nodes(data="label")).values()
    graph = tacheck.load(DEMOS / "train-gate.xml").state_graph(at="Gate.Free || Gate.Occ", by="len")
    assert {values["Gate.len"] for _, values in graph.nodes(data="variables")} == set(range(7))
