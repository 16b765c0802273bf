"""The bundled models: what their comments and queries promise."""

import random
from itertools import permutations, product
from math import ceil

import pytest

import tacheck
from support.tasksets import Tasks
from tacheck.language.loading import bundled_models

NAMES = [
    "bridge",
    "dawdlers",
    "drawbridge",
    "fischer",
    "job-shop",
    "landing",
    "tasks",
    "train-gate",
    "wolf-goat-cabbage",
    "zombies",
]


def test_examples_lists_each_with_its_summary(cli):
    listed = dict(line.split(maxsplit=1) for line in cli("examples").out.splitlines())
    assert list(listed) == NAMES
    for name, file in bundled_models().items():
        assert file.read_text().startswith(f"// {listed[name]}\n")


@pytest.mark.parametrize("name", NAMES)
def test_own_queries_hold_in_dense_time(cli, name):
    results = cli("check", name, "--json").json["results"]
    assert all(result["verdict"] == "satisfied" and (result["dense"] or result["estimate"]) for result in results)
    assert sum(result["trace"] is not None for result in results) == 1, "so that --svg writes the file as it is named"


@pytest.mark.parametrize("name", NAMES)
def test_lint_finds_nothing(cli, name):
    outcome = cli("lint", name)
    assert (outcome.code, outcome.err) == (0, "") and "0 warnings" in outcome.out


@pytest.mark.parametrize(
    ("name", "constants"),
    [
        ("bridge", {"LIMIT": 16}),
        ("wolf-goat-cabbage", {"LIMIT": 6}),
        ("zombies", {"LIMIT": 10}),
        ("job-shop", {"LIMIT": 12}),
        ("drawbridge", {"LIMIT": 11}),
        ("landing", {"WAKE": [9, 9, 9, 9]}),
        ("fischer", {"WAIT": 2}),
        ("tasks", {"EXTRA": 70}),
        ("train-gate", {"LOWER": 5}),
    ],
)
def test_tighter_timing_fails_the_first_query(name, constants):
    model = tacheck.load(name, constants)
    assert model.check(model.queries[0]).verdict is tacheck.Verdict.NOT_SATISFIED


@pytest.mark.parametrize(
    ("name", "defines"),
    [
        ("bridge", "N=4 PACE={1,2,5,8} LIMIT=15"),
        ("bridge", "N=6 PACE={1,3,4,6,8,9} CAPACITY=3 LIMIT=20"),
        ("wolf-goat-cabbage", "WOLVES=2 BOAT=3"),
        ("zombies", "HUMANS=5 ZOMBIES=5 BOAT=3"),
        ("fischer", "N=2 WRITE=5 WAIT=6"),
        ("train-gate", "N=1 LOWER=4"),
        ("tasks", "N=2 PERIOD={10,25} DEADLINE={8,25} BCET={1,5} WCET={3,9} LOCKED={1,4}"),
        ("job-shop", "JOBS=2 TASKS=2 MACHINES=2 MACHINE={{0,1},{0,1}} DURATION={{3,1},{1,3}} LIMIT=5"),
    ],
)
def test_constants_alone_resize_a_model(cli, name, defines):
    assert cli("check", name, *(f"-D{define}" for define in defines.split())).code == 0


def test_the_bridge_run_is_the_well_known_one():
    model = tacheck.load("bridge")
    arrivals = [step for step in model.check(model.queries[0]).trace.steps if step.channel == "arrive"]
    assert [step.time for step in arrivals] in ([2, 3, 13, 15, 17], [2, 4, 14, 15, 17])
    assert {move.process for move in arrivals[2].moves} == {"Walker(2)", "Walker(3)", "Torch"}


def test_the_bridge_costs_the_same_whatever_the_times():
    def states(pace):
        return tacheck.load("bridge", {"PACE": pace}).check("A[] group <= CAPACITY").states

    assert states([1009, 2003, 5003, 10007]) == states([11, 23, 53, 101])


def test_wolf_goat_cabbage_has_one_state_for_each_situation():
    assert tacheck.load("wolf-goat-cabbage").check("A[] across.goats <= GOATS").states == 10


def response_time(table, task):
    """The textbook's recurrence, with blocking by one section of a less urgent task. None if the job can be late.

    A job that is released just as this one could end may still go first, hence the `+ 1`.
    """
    locked, higher = table["LOCKED"], list(zip(table["PERIOD"], table["WCET"], strict=True))[:task]
    time = own = table["WCET"][task] + any(locked[: task + 1]) * max(locked[task + 1 :], default=0)
    while time < table["DEADLINE"][task]:
        if (total := own + sum(ceil((time + 1) / period) * worst for period, worst in higher)) == time:
            return time
        time = total
    return None


def test_tasks_agree_with_response_time_analysis():
    outcomes = set()
    for seed in range(8):
        rng = random.Random(seed)
        count = rng.randint(2, 4)
        periods, best, worst = Tasks.drawn(seed, count, [40, 60, 120], rng.choice([0.5, 0.7, 0.9]))
        table = {"N": count, "PERIOD": periods, "BCET": best, "WCET": worst}
        table["DEADLINE"] = [period - rng.randint(0, 10) for period in periods]
        table["LOCKED"] = [rng.choice([0, rng.randint(1, time), time]) for time in best]
        model, expected = tacheck.load("tasks", table), [response_time(table, task) for task in range(count)]
        on_time, exclusion = model.check_all(model.queries[:2])
        assert on_time.dense and (on_time.verdict is tacheck.Verdict.SATISFIED) == (None not in expected), table
        assert exclusion.verdict is tacheck.Verdict.SATISFIED, table
        outcomes.add(on_time.verdict)
        if None not in expected:
            results = model.check_all([f"sup{{Task({task}).working}}: Task({task}).age" for task in range(count)])
            assert [(result.values[0].value, result.dense) for result in results] == [(r, True) for r in expected]
    assert len(outcomes) == 2


@pytest.mark.parametrize("define", ["DEADLINE={60,80,150,300}", "LOCKED={6,0,0,0}", "EXTRA=-11"])
def test_a_table_of_tasks_that_would_stop_time_is_refused(cli, define):
    outcome = cli("check", "tasks", "-D", define)
    assert outcome.code == 2 and "the assertion" in outcome.err


def test_the_cheapest_landing_is_that_of_all_orders_and_times():
    planes = [(4, 10, 20, 2, 3, 5), (6, 11, 18, 3, 5, 2), (8, 12, 25, 1, 2, 5), (9, 14, 22, 2, 4, 2)]
    costs = [
        sum(
            1 + max((plane[1] - at) * plane[3], (at - plane[1]) * plane[4])
            for plane, at in zip(planes, times, strict=True)
        )
        for times in product(*(range(plane[0], plane[2] + 1) for plane in planes))
        if all(times[b] - times[a] >= planes[a][5] for a, b in permutations(range(4), 2) if times[a] <= times[b])
    ]
    result = tacheck.load("landing").check("inf{forall (i : id_t) Plane(i).down}: cost")
    assert result.dense and result.values[0].value == min(costs)
