"""How moves are named, in graphs and traces, on puzzles as a student would write them."""

import re

import pytest

import tacheck
from support.paths import CASES

PUZZLES = CASES / "puzzles"


def edges(model, **folding):
    graph = model.state_graph(**folding)
    return [
        (graph.nodes[a]["variables"], label, graph.nodes[b]["variables"]) for a, b, label in graph.edges(data="label")
    ]


def one_process(declarations, locations, trans):
    return tacheck.loads(f"{declarations} process P() {{ state {locations}; init a; trans {trans}; }} system P;")


def test_a_jug_is_filled_emptied_or_poured():
    moves = {
        "small = 3": lambda small, big: (3, big),
        "big = 5": lambda small, big: (small, 5),
        "small = 0": lambda small, big: (0, big),
        "big = 0": lambda small, big: (small, 0),
        "pour_into_big()": lambda small, big: (max(0, small + big - 5), min(5, small + big)),
        "pour_into_small()": lambda small, big: (min(3, small + big), max(0, small + big - 3)),
    }
    model = tacheck.load(PUZZLES / "jugs.xta")
    assert len(edges(model)) == 58
    for before, label, after in edges(model):
        assert moves[label](**before) == tuple(after.values())
    assert str(model.check("E<> big == 4", trace="shortest")).count("Person: pour_into_small()") == 3


def test_the_hourglasses_that_are_turned_are_the_plan():
    model = tacheck.load(PUZZLES / "hourglasses.xta")
    for before, label, after in edges(model, at="Cook.choosing"):
        turned = re.fullmatch(r"turn_small=(\d) turn_big=(\d)", label).groups()
        glasses = zip((4, 7), (before["small"], before["big"]), turned, strict=True)
        sand = [size - left if turn == "1" else left for size, left, turn in glasses]
        assert after["boiled"] - before["boiled"] == min(filter(None, sand))
    result = model.check("E<> boiled == EGG", trace="shortest")
    assert result.trace.steps[0].moves[0].select == {"turn_small": 1, "turn_big": 1}
    assert "choosing -> waiting (turn_small = 1, turn_big = 0)" in str(result)
    assert "turn_big" in result.trace._repr_svg_()


def test_the_toaster_names_its_slices(cli, tmp_path):
    for before, label, after in edges(tacheck.load(PUZZLES / "toaster.xta"), at="Cook.idle"):
        slices = re.fullmatch(r"put_in\((\d), (\d)\)", label).groups()
        assert {name for name in before if before[name] != after[name]} == {f"sides[{slice_}]" for slice_ in slices}
    cli("graph", PUZZLES / "toaster.xta", "--at", "Cook.idle", "-o", "g.dot")
    source = (tmp_path / "g.dot").read_text(encoding="utf-8")
    assert "Each edge takes at least 30." in source and source.count("Cook.idle") == 1
    assert source.count("put_in(") == 26 + 6, "one way to each state, and the key to the colours"


@pytest.mark.parametrize(
    ("declarations", "locations", "trans", "labels"),
    [
        ("", "a, b, c", "a -> b {}, a -> c {}", {"→ b", "→ c"}),
        ("clock x;", "a, b", "a -> b { guard x < 1; }, a -> b { guard x > 2; }", {"x < 1", "x > 2"}),
        ("int n, m; void h() { m = 1; } before_update { h() }", "a", "a -> a { assign n = 1; }", {"n = 1"}),
        ("broadcast chan c[2];", "a", "a -> a { select i : int[0,1]; sync c[i]!; }", {"c[0]!", "c[1]!"}),
        ("int n; void f(int v) { n = v; }", "a, b", "a -> b { select i : int[1,1]; assign f(-i); }", {"f(-1) i=1"}),
    ],
)
def test_a_move_is_named_by_what_tells_it_apart(declarations, locations, trans, labels):
    assert {label for _, label, _ in edges(one_process(declarations, locations, trans))} == labels


def test_ways_that_read_the_same_say_what_they_change():
    model = tacheck.loads("""chan go; int n;
        process P() { state a, b, c; init a; trans a -> b { sync go!; }, b -> c {}; }
        process Q() { state q; init q; trans q -> q { select i : int[1,2]; sync go?; assign n = i; }; } system P, Q;""")
    for _, label, after in edges(model, at="!P.b"):
        assert label.startswith("P go!") and str(after["n"]) in label
