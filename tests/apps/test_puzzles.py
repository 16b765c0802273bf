"""`tacheck solve`. Plans are judged by the puzzles' rules as written out here, never by the checker."""

from collections import Counter, deque
from itertools import product
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tacheck.apps.puzzles.bridge import Bridge
from tacheck.apps.puzzles.greedy import greedy_plan
from tacheck.apps.puzzles.river import humans_and_zombies
from tacheck.apps.puzzles.search import find_plan, trace_of
from tacheck.apps.puzzles.story import plan_json
from tacheck.verify.query.options import Options

OPTIONS = {
    "wolf-goat-cabbage": {"farmer": "--farmers", "wolf": "--wolves", "goat": "--goats", "cabbage": "--cabbages"},
    "zombies": {"human": "--humans", "zombie": "--zombies"},
}


def walk(answer, party):
    """Checks that the crossings take turns and get everyone across. Yields each with both banks after it."""
    banks = [Counter(party), Counter()]
    for number, crossing in enumerate(answer["crossings"]):
        here, group = number % 2, Counter(crossing["who"])
        assert crossing["direction"] == ("forward", "back")[here]
        assert group and group <= banks[here]
        banks[here] -= group
        banks[1 - here] += group
        yield crossing, banks
    assert banks[0].total() == 0
    assert answer["total"] == sum(crossing["duration"] for crossing in answer["crossings"])


def assert_legal_bridge(answer, times, capacity=2):
    pace = {chr(ord("A") + index): time for index, time in enumerate(times)}
    for crossing, _ in walk(answer, list(pace)):
        assert len(crossing["who"]) <= capacity
        assert crossing["duration"] == max(pace[name] for name in crossing["who"])


def is_safe(bank):
    eaten = not bank["farmer"] and bank["goat"] and (bank["wolf"] or bank["cabbage"])
    return not eaten and not 0 < bank["human"] < bank["zombie"]


def can_row(group, boat):
    return group.total() <= boat and bool(group["farmer"] or group["human"] or group["zombie"])


def fewest_crossings(party, boat):
    start = (tuple(party.values()), 0)
    distance, queue = {start: 0}, deque([start])
    while queue:
        near, side = situation = queue.popleft()
        if not any(near):
            return distance[situation]
        for after in product(*(range(count + 1) for count in party.values())):
            load = [(new - old) if side else (old - new) for old, new in zip(near, after, strict=True)]
            group, bank = (Counter(dict(zip(party, counts, strict=True))) for counts in (load, after))
            legal = min(load) >= 0 and can_row(group, boat) and is_safe(bank) and is_safe(Counter(party) - bank)
            if legal and (after, 1 - side) not in distance:
                distance[after, 1 - side] = distance[situation] + 1
                queue.append((after, 1 - side))
    return None


def solve_river(cli, puzzle, counts, boat, *more):
    """Gives the party and the total, after checking the plan and the exit code."""
    party = dict(zip(OPTIONS[puzzle], counts, strict=True))
    options = [word for kind, count in party.items() for word in (OPTIONS[puzzle][kind], count)]
    outcome = cli("solve", puzzle, *options, "--boat", boat, "--json", *more)
    answer = outcome.json
    if answer["solvable"]:
        assert outcome.code == 0
        for crossing, banks in walk(answer, party):
            assert crossing["duration"] == 1 and can_row(Counter(crossing["who"]), boat) and all(map(is_safe, banks))
    else:
        assert outcome.code == 1 and "proven" in outcome.err
        assert answer == {
            "format": 1,
            "puzzle": puzzle,
            "solvable": False,
            "total": None,
            "best": None,
            "fits": None,
            "crossings": [],
        }
    return party, answer["total"]


@pytest.mark.parametrize(
    ("times", "capacity", "best"),
    [
        ([1, 3, 4, 6, 8, 9], 2, 31),
        ([1, 3, 4, 6, 8, 9], 3, 20),
        ([1, 2, 5, 10], 2, 17),
        ([1, 2, 5, 8], 2, 15),
        ([5, 10, 20, 25], 2, 60),
        ([7], 2, 7),
        ([7], 1, 7),
        ([10, 1, 5, 2], 2, 17),
        ([3, 3, 3, 3], 2, 15),
        ([1, 2, 5, 10], 10**12, 10),
        ([2**31 - 1, 2**31 - 2, 1], 2, 2**32 - 2),
    ],
)
def test_best_bridge_plan(cli, times, capacity, best):
    for method in ["search", "greedy"] if capacity == 2 else ["search"]:
        outcome = cli("solve", "bridge", "-t", *times, "--capacity", capacity, "-m", method, "--json")
        assert (outcome.code, outcome.json["total"], outcome.json["fits"]) == (0, best, None)
        assert_legal_bridge(outcome.json, times, capacity)


@pytest.mark.parametrize(
    ("puzzle", "counts", "boat", "best"),
    [
        ("wolf-goat-cabbage", (1, 1, 1, 1), 2, 7),
        ("wolf-goat-cabbage", (1, 1, 1, 1), 3, 3),
        ("wolf-goat-cabbage", (1, 2, 1, 1), 2, None),
        ("zombies", (3, 3), 2, 11),
        ("zombies", (3, 2), 4, 3),
        ("zombies", (4, 4), 3, 9),
        ("zombies", (5, 5), 3, 11),
        ("zombies", (4, 4), 2, None),
        ("zombies", (6, 6), 3, None),
    ],
)
def test_best_river_plan(cli, puzzle, counts, boat, best):
    assert solve_river(cli, puzzle, counts, boat)[1] == best


@pytest.mark.parametrize(
    ("puzzle", "counts", "boat"),
    [
        ("wolf-goat-cabbage", (0, 0, 0, 0), 2),
        ("wolf-goat-cabbage", (0, 1, 0, 1), 3),
        ("wolf-goat-cabbage", (1, 0, 0, 0), 1),
        ("wolf-goat-cabbage", (1, 1, 1, 1), 1),
        ("wolf-goat-cabbage", (1, 2, 0, 2), 2),
        ("wolf-goat-cabbage", (1, 2, 2, 2), 3),
        ("wolf-goat-cabbage", (1, 2, 3, 1), 4),
        ("wolf-goat-cabbage", (2, 2, 2, 1), 2),
        ("wolf-goat-cabbage", (1, 1, 1, 1), 10**12),
        ("zombies", (0, 0), 1),
        ("zombies", (0, 4), 2),
        ("zombies", (4, 0), 3),
        ("zombies", (1, 1), 1),
        ("zombies", (2, 3), 5),
        ("zombies", (5, 4), 2),
        ("zombies", (7, 7), 4),
    ],
)
def test_river_search_agrees_with_brute_force(cli, puzzle, counts, boat):
    party, total = solve_river(cli, puzzle, counts, boat)
    assert total == fewest_crossings(party, boat)


@pytest.mark.parametrize("order", ["dfs", "random"])
def test_other_orders_on_a_river(cli, order):
    assert solve_river(cli, "zombies", (3, 3), 2, "--order", order)[1] >= 11
    assert solve_river(cli, "zombies", (4, 4), 2, "--order", order)[1] is None


@settings(max_examples=25)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=7))
def test_greedy_rule_agrees_with_the_search(times):
    bridge = Bridge(times, 2)
    greedy = greedy_plan(bridge)
    assert_legal_bridge(plan_json(bridge, greedy, None), times)
    assert greedy.total == find_plan(bridge, Options()).total == trace_of(bridge, greedy).steps[-1].time


def test_a_river_plan_is_a_run_of_the_model():
    river = humans_and_zombies(3, 3, 2)
    plan = find_plan(river, Options(order="random"))
    trace = trace_of(river, plan)
    assert list(river.crossings(trace)) == plan.crossings
    assert trace.steps[-1].time == plan.total


@pytest.mark.parametrize(
    ("limit", "code", "fits", "says"),
    [(15, 1, False, "cannot be met: the best time is 31"), (31, 0, True, "31 is met"), (0, 0, None, "best time is 31")],
)
def test_limit(cli, limit, code, fits, says):
    outcome = cli("solve", "bridge", "-t", 1, 3, 4, 6, 8, 9, "-l", limit, "--json")
    assert (outcome.code, outcome.json["solvable"], outcome.json["total"]) == (code, True, 31)
    assert outcome.json["fits"] is fits
    assert says in outcome.err


@pytest.mark.parametrize("order", ["dfs", "random"])
@pytest.mark.parametrize("limit", [0, 30, 10**12])
def test_first_plan_within_the_limit(cli, order, limit):
    outcome = cli("solve", "bridge", "--order", order, "-l", limit, "--json")
    assert outcome.code == 0 and "may not be the best" in outcome.err
    assert outcome.json["total"] <= limit or not limit
    assert_legal_bridge(outcome.json, [1, 2, 5, 10])


@pytest.mark.parametrize("order", ["dfs", "random"])
def test_other_orders_give_the_best_time_if_the_limit_cannot_be_met(cli, order):
    outcome = cli("solve", "bridge", "--order", order, "-l", 16, "--json")
    assert (outcome.code, outcome.json["total"], outcome.json["fits"]) == (1, 17, False)


def test_nobody_can_bring_the_torch_back(cli):
    outcome = cli("solve", "bridge", "--capacity", 1, "-l", 99, "--json")
    assert (outcome.code, outcome.json["solvable"], outcome.json["fits"]) == (1, False, False)


@pytest.mark.parametrize(("limit", "cause"), [("--timeout=0.2", "time limit"), ("--max-memory=20k", "memory ran out")])
def test_a_search_cut_short_is_no_proof(cli, limit, cause):
    outcome = cli("solve", "bridge", "-t", *range(101, 141), "--limit", 9, "-m", "search", limit, "--json")
    assert (outcome.code, outcome.json["solvable"], outcome.json["fits"]) == (3, None, None) and cause in outcome.err


def test_story(cli):
    outcome = cli("solve", "bridge", "-t", 4, 1, 2, "-m", "greedy")
    assert outcome.out.splitlines() == [
        "A takes 4, B takes 1, C takes 2; the bridge holds 2.",
        "",
        "#  direction  who  takes  elapsed  near side  far side",
        "   start                        0  A B C      -",
        "1  forward    A B      4        4  C          A B",
        "2  back       B        1        5  B C        A",
        "3  forward    B C      2        7  -          A B C",
    ]
    assert outcome.err == "The best time is 7, in 3 crossings.\n"


def test_names_go_on_after_z(cli):
    crossings = cli("solve", "bridge", "-t", *range(1, 29), "-m", "greedy", "--json").json["crossings"]
    assert crossings[2]["who"] == ["AA", "AB"]


@pytest.mark.parametrize("spelling", ["-t 1,2,5,8", "--times=1 2 5 8", "-t1 2, 5 8", "-t 1 2 -l 0 --times 5 8"])
def test_ways_to_give_times(cli, spelling):
    assert cli("solve", "bridge", *spelling.split(), "-m", "greedy", "--json").json["total"] == 15


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("bridge -t 1 -2", "not '-2'"),
        ("bridge -t 0", "not '0'"),
        ("bridge -t 1.5", "not '1.5'"),
        ("bridge -t 2147483648", "from 1 to 2147483647"),
        ("bridge -t ,", "a time for each walker"),
        ("bridge -l -1", "--limit"),
        ("bridge --capacity 0", "--capacity"),
        ("bridge --capacity 3 -m greedy", "capacity of 2"),
        ("zombies --humans -1", "--humans"),
        ("zombies --humans 5000 --zombies 5000 --boat 5000", "too large"),
        ("wolf-goat-cabbage --boat 0", "--boat"),
        ("hanoi", "hanoi"),
    ],
)
def test_bad_input(cli, arguments, says):
    outcome = cli("solve", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "") and says in outcome.err
    assert says in cli("solve", *arguments.split(), "--json").json["error"]["message"]


def test_a_file_of_the_same_name_is_not_used(cli, tmp_path):
    for name in ("bridge", "bridge.xta"):
        (tmp_path / name).write_text("not a model")
    assert cli("solve", "bridge", "--json").json["total"] == 17


@pytest.mark.parametrize("method", ["search", "greedy"])
def test_pictures(cli, tmp_path, method):
    assert cli("solve", "bridge", "-m", method, "--svg", "a.svg", "--timeline", "b.svg").code == 0
    for name in ("a.svg", "b.svg"):
        text = "".join(ElementTree.parse(tmp_path / name).getroot().itertext())
        assert "across at time 17" in text and "Walker(D)" in text


def test_no_plan_no_picture(cli, tmp_path):
    outcome = cli("solve", "wolf-goat-cabbage", "--wolves", 2, "--svg", "a.svg")
    assert outcome.code == 1 and "nothing to draw" in outcome.err
    assert not (tmp_path / "a.svg").exists()


def test_a_large_party_has_its_best_plan_at_once(cli):
    outcome = cli("solve", "bridge", "-t", *range(1, 101), "--json")
    assert outcome.json["best"] and len(outcome.json["crossings"]) == 197 and "Rote's rule" in outcome.err
