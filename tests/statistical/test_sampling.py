"""Statistical queries from the command and from Python, against closed forms."""

import csv
import json
import os
import re

import pexpect
import pytest
from scipy import integrate, stats

import tacheck
from support.paths import CASES
from support.processes import COMMAND, on_posix
from tacheck import Verdict

STATISTICAL = CASES / "statistical"
EXPECTED = json.loads((STATISTICAL / "expected.json").read_text())
IN_TIME = "Pr[<=20](<> Party.across)"
ENDLESS = "Pr[<=20; 2000000000](<> Party.across)"
FRAIL = """int[0,3] n;
process P() { state s { ; 1 }; init s;
  trans s -> s { assign n++; }; }
system P;"""


def in_time(limit, rate=2):
    """The later of two exponential delays is the sum of one at twice the rate and one at the rate itself.

    Three crossings wait for two walkers and two wait for one, on top of the 17 minutes of walking.
    """
    slow, fast = stats.gamma(5, scale=1 / rate), stats.gamma(3, scale=1 / (2 * rate))
    return integrate.quad(lambda t: fast.pdf(t) * slow.cdf(limit - 17 - t), 0, limit - 17)[0]


@pytest.fixture(scope="module")
def dawdlers():
    return tacheck.load("dawdlers")


@pytest.mark.parametrize("name", EXPECTED)
def test_cases(cli, name):
    results = cli("check", STATISTICAL / name, "--json", "--seed", 1, "--alpha", 0.001, "--epsilon", 0.01).json[
        "results"
    ]
    for result, wanted in zip(results, EXPECTED[name]["estimates"], strict=True):
        if isinstance(wanted, bool):
            assert result["verdict"] == ("satisfied" if wanted else "not satisfied")
        else:
            low, high = result["estimate"]["low"], result["estimate"]["high"]
            assert low - wanted / 500 <= wanted <= high + wanted / 500 and high - low <= max(0.025, wanted / 20)
            assert (result["verdict"], result["dense"], result["proof"]) == ("satisfied", False, None)


def test_the_dawdlers(dawdlers):
    chance = dawdlers.check(IN_TIME, epsilon=0.005, alpha=0.001).estimate
    assert chance.low <= in_time(20) <= chance.high and chance.high - chance.low <= 0.01
    mean = dawdlers.check("E[<=100; 20000](max: Party.across ? 0 : now)", alpha=0.001).estimate
    assert mean.low <= 17 + 5 / 2 + 3 / 4 <= mean.high and mean.high - mean.low < 0.06


def test_intervals_and_tests_of_real_runs_keep_their_word(dawdlers):
    truth, seeds = in_time(20), range(100)
    estimates = [dawdlers.check(IN_TIME, seed=seed, alpha=0.2, epsilon=0.1).estimate for seed in seeds]
    claim = f"{IN_TIME} >= {truth - 0.001:.6f}"
    tests = [dawdlers.check(claim, seed=seed, alpha=0.2, delta=0.05, trace="none") for seed in seeds]
    missed = sum(not each.low <= truth <= each.high for each in estimates)
    rejected = sum(each.verdict is Verdict.NOT_SATISFIED for each in tests)
    assert 5 <= missed <= stats.binom.isf(0.001, 100, 0.2) and 5 <= rejected <= stats.binom.isf(0.001, 100, 0.2)


def test_a_seed_gives_one_answer_on_any_number_of_threads_and_workers(dawdlers):
    from distributed import LocalCluster

    queries = [IN_TIME, "E[<=30; 3000](max: Party.y)", f"{IN_TIME} >= Pr[<=19](<> Party.across)"]

    def answers(model, **options):
        return [(each.verdict, each.estimate) for each in model.check_all(queries, epsilon=0.01, **options)]

    brisk = tacheck.load("dawdlers", {"RATE": 3})
    alone = answers(brisk, threads=1)
    assert alone == answers(brisk, threads=3) != answers(brisk, seed=1) and alone != answers(dawdlers)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, protocol="tcp://", **loopback) as cluster:
        assert answers(brisk, scheduler=cluster.scheduler_address) == alone
        with pytest.raises(tacheck.RunError) as raised:
            tacheck.loads(FRAIL).check("Pr[<=9](<> false)", scheduler=cluster.scheduler_address)
        assert raised.value.line == 3


def test_the_text_has_the_interval_the_runs_and_the_seed_and_proves_nothing(cli):
    outcome = cli("check", "dawdlers", "-q", IN_TIME, "-q", f"{IN_TIME} >= 0.3", "--seed", 7, "--time", "dense")
    assert re.search(r"0\.4\d+, in \[0\.\d+, 0\.\d+\] with 95% confidence  \(\d+ runs, seed 7,", outcome.out)
    assert outcome.code == 0 and "prove" not in outcome.out + outcome.err


def test_a_failed_test_and_a_rare_event_come_with_a_run(cli, dawdlers):
    failed = dawdlers.check(f"{IN_TIME} >= 0.9")
    end = failed.trace.steps[-1]
    assert failed.verdict is Verdict.NOT_SATISFIED and end.time == 20 and end.state.locations["Party"] != "across"
    rare = dawdlers.check("Pr[<=18; 2000](<> Party.across)")
    end = rare.trace.steps[-1]
    assert rare.estimate.value < 0.05 and end.time < 18 and end.state.locations["Party"] == "across"
    assert dawdlers.check(IN_TIME).trace is None
    assert cli("check", "dawdlers", "-q", f"{IN_TIME} <= 0.1").code == 1


def test_too_few_runs_decide_nothing(dawdlers):
    result = dawdlers.check(f"{IN_TIME} >= 0.45", runs=10)
    assert (result.verdict, result.estimate.runs, result.estimate.finished) == (Verdict.UNKNOWN, 10, False)


# It fails in one run in 1,000, and half fails in one in 10,000.
RARE = """process P() { state a { ; 1 }, ok, bad, worse; branchpoint b; init a;
  trans a -> b { }, b -> ok { probability 9989; }, b -> bad { probability 1; }, b -> worse { probability 10; }; }
system P;"""
WORSE, FINE, NEVER = "Pr[<=100](<> P.worse)", "Pr[<=100]([] !P.worse)", "Pr[<=100](<> false)"


@pytest.mark.parametrize(
    ("claim", "holds"),
    [
        (f"{WORSE} <= 0.000001", False), (f"{WORSE} >= 0.000001", True), (f"{WORSE} <= 1e-30", False),
        (f"{FINE} >= 0.999999", False), (f"{FINE} <= 0.999999", True),
        (f"{WORSE} <= 0.005", True), (f"{FINE} >= 0.995", True),
        (f"{WORSE} <= 0.0", False), (f"{WORSE} >= 0.0", True), (f"{FINE} >= 1.0", False), (f"{FINE} <= 1.0", True),
        (f"Pr[<=100](<> P.bad) >= {WORSE}", False), (f"{WORSE} >= Pr[<=100](<> P.bad)", True),
        (f"{FINE} >= Pr[<=100]([] !P.bad)", False),
    ],
)  # fmt: skip
def test_a_rare_event_is_not_taken_for_none(claim, holds):
    model = tacheck.loads(RARE)
    verdicts = {model.check(claim, seed=seed, trace="none").verdict for seed in range(8)}
    assert verdicts == {Verdict.SATISFIED if holds else Verdict.NOT_SATISFIED}


@pytest.mark.parametrize(
    ("claim", "options", "reason"),
    [
        (f"{NEVER} <= 0.0", {}, "100,000 runs were too few to decide; runs can refute a probability of exactly 0"),
        ("Pr[<=100]([] true) >= 1.0", {"runs": 150_000}, "150,000 runs were too few to decide; runs can refute"),
        (f"{NEVER} <= 0.000001", {"runs": 500}, "can take 6,000,000 runs or more"),
        (f"{NEVER} >= 1e-10", {}, "can take 60,000,000,000 runs or more"),
        (f"{NEVER} >= {NEVER}", {}, "the two sides differed in 0"),
        (f"{WORSE} <= 0.001", {"alpha": 0.001, "beta": 0.001}, "the probability lies between 0.0005 and 0.0015"),
        ("Pr[<=1](<> P.ok) >= Pr[<=1](<> P.ok)", {"alpha": 0.001, "beta": 0.001}, "odds lies between 0.9 and 1.1"),
    ],
)
def test_what_runs_cannot_tell_is_unknown(claim, options, reason):
    result = tacheck.loads(RARE).check(claim, **options)
    assert result.verdict is Verdict.UNKNOWN and reason in result.reason


def test_a_limit_leaves_the_interval_so_far(cli):
    cli("check", "dawdlers", "-q", IN_TIME)  # compiling would use up the time
    outcome = cli("check", "dawdlers", "-q", ENDLESS, "--timeout", 2, "--json")
    (result,) = outcome.json["results"]
    assert (outcome.code, result["verdict"], result["estimate"]["finished"]) == (3, "unknown", False)
    assert result["estimate"]["low"] - 0.03 < in_time(20) < result["estimate"]["high"] + 0.03


@on_posix
def test_progress_shows_the_interval_and_ctrl_c_ends_it():
    arguments = [*COMMAND[1:], "check", "dawdlers", "-q", ENDLESS]
    terminal = pexpect.spawn(COMMAND[0], arguments, encoding="utf-8", timeout=60, env={**os.environ, "TERM": "xterm"})
    terminal.expect(r"[\d,]+ runs: 0\.4\d+, in \[")
    terminal.sendintr()
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 130


def test_a_failing_model_gives_its_line_and_its_run(cli, tmp_path):
    (tmp_path / "frail.xta").write_text(FRAIL)
    outcome = cli("check", "frail.xta", "-q", "Pr[<=9](<> false)", "--json")
    (result,) = outcome.json["results"]
    assert (outcome.code, result["error"]["line"]) == (4, 3)
    assert result["trace"]["steps"][-1]["state"]["variables"] == {"n": 3}


@pytest.mark.parametrize(
    "query", ["Pr[<=9](<> false) >= 0.5", "simulate [<=9] {d}", "E[<=9; 5](max: d)", "E[<=9; 5](max: big)"]
)
def test_json_stays_json_when_a_double_overflows(cli, tmp_path, query):
    text = FRAIL.replace("int[0,3] n", "double d = 1e308, big").replace("n++", "d = d * 10, big = random(1.7e308)")
    (tmp_path / "huge.xta").write_text(text)
    outcome = cli("check", "huge.xta", "-q", query, "--json", "--plot", "p.png")
    assert json.loads(outcome.out, parse_constant=pytest.fail)["results"] and outcome.code == (
        1 if ">=" in query else 3
    )


def test_the_end_of_a_long_run_says_that_it_is_one(cli, tmp_path):
    (tmp_path / "busy.xta").write_text(FRAIL.replace("n++", "n = 1"))
    assert "only the end of a long run" in cli("check", "busy.xta", "-q", "Pr[<=12000](<> n == 2) >= 0.9").out


XML = """<nta><template><name>P</name><location id="a"/><init ref="a"/></template><system>system P;</system>
<queries><option key="--alpha" value="{}"/><option key="--epsilon" value="0.01"/>
<query><formula>Pr[&lt;=1](&lt;&gt; false)</formula></query>
<query><formula>Pr[&lt;=1](&lt;&gt; true)</formula><option key="--epsilon" value="0.5"/></query></queries></nta>"""


def test_parameters_that_are_saved_in_the_xml():
    model = tacheck.loads(XML.format(0.01))
    assert [(each.estimate.confidence, each.estimate.runs) for each in model.check_all()] == [(0.99, 528), (0.99, 8)]
    assert [each.estimate.runs for each in model.check_all(alpha=0.05, epsilon=0.05)] == [72, 72]
    with pytest.raises(tacheck.InvalidError, match=r":2:.*alpha must be.*'much'"):
        tacheck.loads(XML.format("much")).check("Pr[<=1](<> true)")


@pytest.mark.parametrize("option", ["--alpha=0", "--beta=1", "--epsilon=nan", "--delta=-1", "--runs=0"])
def test_bad_parameters(cli, option):
    outcome = cli("check", "dawdlers", option)
    assert outcome.code == 2 and option[2:].partition("=")[0] in outcome.err and not outcome.out


def test_plots_and_their_data(cli, tmp_path):
    queries = ["E<> true", "Pr[<=21; 4000](<> Party.across)", "simulate [<=25; 2] {crossing, -now}"]
    outcome = cli("check", "dawdlers", *(f"-q{q}" for q in queries), "--plot", "p.svg", "--csv", "p.csv", "--json")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["p-2.csv", "p-2.svg", "p-3.csv", "p-3.svg"]
    assert "Cumulative" in (tmp_path / "p-2.svg").read_text() and "crossing" in (tmp_path / "p-3.svg").read_text()
    _, *times = csv.reader((tmp_path / "p-2.csv").read_text().splitlines())
    assert all(abs(float(share) - in_time(float(time))) < 0.03 for time, _, share in times[::400])
    _, *rows = csv.reader((tmp_path / "p-3.csv").read_text().splitlines())
    assert not any(row[0].startswith("-") for row in rows)
    lines = outcome.json["results"][2]["trajectories"]
    assert [(line["expression"], line["run"], line["points"][-1]) for line in lines] == [
        (expression, run, [25, pytest.approx(end)])
        for run in (0, 1)
        for expression, end in (("crossing", 4), ("-now", -25))
    ]
    assert len(rows) == sum(len(line["points"]) for line in lines)


def test_only_the_runs_that_reach_the_goal_are_kept(dawdlers):
    result = dawdlers.check("simulate [<=19; 500] {now} : 3 : Party.across")
    assert len(result.trajectories) == 3 and result.trajectories[-1].run + 1 == result.estimate.runs
    assert all(17 < each.points[-1][0] <= 19 for each in result.trajectories)


@pytest.mark.parametrize(
    ("query", "instead"),
    [
        ("A[] now >= 0 /* ] */ && crossing < 5", "Pr[<=T]([] now >= 0 && crossing < 5)"),
        ("E<> Party.across", "Pr[<=T](<> Party.across)"),
        ("sup: crossing", "E[<=T](max: crossing)"),
        ("A[] not deadlock", None),
    ],
)
def test_a_search_that_is_cut_short_suggests_sampling(dawdlers, query, instead):
    result = dawdlers.check(query, max_states=3)
    assert result.verdict is Verdict.UNKNOWN
    suggested = [re.search("rate: (.*), with T", each.message)[1] for each in result.explanations]
    assert suggested == [instead] * bool(instead)
    assert not instead or dawdlers.check(instead.replace("<=T", "<=100")).estimate.value >= 1


def test_a_model_that_only_random_runs_can_follow(cli):
    model, symbolic, sampled = STATISTICAL / "cooling.xta", "-qE<> true", "-qPr[<=1](<> true)"
    assert cli("check", model, symbolic, "--json").json["error"]["kind"] == "unsupported"
    both = cli("check", model, symbolic, sampled, "--json").json["results"]
    assert [result["verdict"] for result in both] == ["unknown", "satisfied"]
    assert cli("lint", model).out.endswith("0 errors, 0 warnings\n") and cli("lint", model, symbolic).code == 2


@pytest.mark.parametrize(
    ("other", "errors"),
    [("strategy s = minE(t) [<=1] : <> t > 1", []), ("How warm does it get", ["this is not a query"])],
)
def test_lint_takes_only_a_search_for_a_search(cli, other, errors):
    found = cli("lint", STATISTICAL / "cooling.xta", "-qPr[<=1](<> true)", "-q", other, "--json").json
    assert [each["message"].split(";")[0] for each in found["errors"]] == errors
    assert any("learn a strategy" in each["message"] for each in found["warnings"]) != bool(errors)


def test_lint_checks_statistical_queries(cli, tmp_path):
    (tmp_path / "m.xta").write_text(f"const double LEVEL = 0.5; int idle; {FRAIL}")
    found = cli("lint", "m.xta", "-qPr[<=1](<> n > LEVEL)", "-qE[<=1](max: m)", "--json").json
    assert [each["message"].split(";")[0] for each in (*found["errors"], *found["warnings"])] == [
        "unknown name 'm'",
        "'idle' is never used",
    ]
