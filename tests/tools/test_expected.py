"""Guarding a model in CI: expected answers, JUnit, and the closing summary."""

from xml.etree import ElementTree

import pytest

from support.leak import FIRST_IS_LOW, LEAK

MODEL = "clock x; process P() { state s { x <= 4 }, t; init s; trans s -> t { guard x > 1; }; } system P;"
STOPWATCH = "clock x, y; process P() { state s { x' == 0 }, t; init s; trans s -> t { guard x > 1; }; } system P;"


@pytest.fixture
def ask(cli, tmp_path):
    def call(queries, *options, model=MODEL):
        (tmp_path / "m.xta").write_text(model)
        (tmp_path / "m.q").write_text(queries)
        return cli("check", "m.xta", *options)

    return call


@pytest.mark.parametrize(
    ("queries", "met"),
    [
        ("E<> P.t\nA[] P.s", [True, False]),
        ("// expect: not satisfied\nA[] P.s\nA[] P.s", [True, False]),
        ("// Expect: Not  Satisfied.\r\n\r\n// as it may leave\r\nA[] P.s", [True]),
        ("/*\n * It leaves.\n * expect: not satisfied\n */\nA[] P.s", [True]),
        ("A[] P.s // expect: not satisfied\nE<> P.t", [True, True]),
        ("// expect: not satisfied\nE<> P.t\n// we expect: nothing of this\nE<> P.t", [False, True]),
        ("// expect: 4\nsup{P.s}: x\n// expect: 5\nsup{P.s}: x\nsup{P.s}: x", [True, False, True]),
        ("// expect: unbounded, 1\nsup: x, P.t\n// expect: unbounded\nsup: x, P.t", [True, False]),
        ("// Expected: 5\nsup{P.s}: x\n// Expected: that it can leave\nE<> P.t", [False, True]),
        ("// expect: none\ninf{false}: x\n// expect: 1\nE<> P.t", [True, False]),
        ("// expect: (1, ∞)\nbounds{P.t}: x\n// expect: [1, unbounded)\nbounds{P.t}: x", [True, False]),
    ],
)
def test_a_query_passes_with_the_answer_of_its_comment(ask, queries, met):
    done = ask(queries, "--expected", "--json")
    assert [result["expected"]["met"] for result in done.json["results"]] == met and done.code == 1 - all(met)


def test_without_the_flag_comments_do_nothing(ask):
    done = ask("// expect: not satisfied\nA[] P.s\n// expect: nonsense\nE<> P.t", "--json")
    assert done.code == 1 and "expected" not in done.json["results"][0]


def test_a_misspelled_answer_is_an_error(ask):
    done = ask("E<> P.t\n// expect: not satisfed\nA[] P.s", "--expected")
    assert done.code == 2 and "m.q:2:12" in done.err and "did you mean 'not satisfied'" in done.err and not done.out


def test_no_answer_never_passes(ask):
    assert ask("// expect: not satisfied\nE<> nobody", "--expected").code == 2
    assert ask("// expect: not satisfied\nE<> P.t", "--expected", "--time", "dense", model=STOPWATCH).code == 3


def test_in_xml_the_comment_comes_before_the_saved_result(cli, tmp_path):
    queries = [
        ("A[] P.s", "", '<result outcome="failure" type="quality"/>'),
        ("A[] P.s", "It leaves.\nexpect: not satisfied", '<result outcome="success" type="quality"/>'),
        ("sup: n", "", '<result outcome="success" type="quantity" value="7"/>'),
        ("sup: n", "", '<result outcome="success" type="quantity" value="8"/>'),
        ("A[] P.s", "", ""),
    ]
    listed = "".join(f"<query><formula>{f}</formula><comment>{c}</comment>{r}</query>" for f, c, r in queries)
    system = f"int n = 7; {MODEL}".replace("<", "&lt;")
    (tmp_path / "m.xml").write_text(f"<nta><system>{system}</system><queries>{listed}</queries></nta>")
    results = cli("check", "m.xml", "--expected", "--json").json["results"]
    assert [result["expected"]["met"] for result in results] == [True, True, True, False, False]
    out = cli("check", "m.xml", "--expected").out
    assert "Expected 8, as UPPAAL saved it in the file." in out and "3 as expected, 2 not" in out


def test_junit_has_a_case_for_each_query(ask, tmp_path):
    queries = "E<> P.t && x < 9\nA[] P.s /* \x07 ]]> */\nE<> nobody\n// expect: not satisfied\nE<> false"
    for options, failed in (([], [2, 4]), (["--expected"], [2])):  # the second run replaces the file
        assert ask(queries, "--junit", "report.xml", *options).code == 2
        suite = ElementTree.parse(tmp_path / "report.xml").find("testsuite")
        cases = suite.findall("testcase")
        assert [number for number, case in enumerate(cases, 1) if case.find("failure") is not None] == failed
        assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["4", str(len(failed)), "1"]
    assert cases[0].get("name") == "1. E<> P.t && x < 9" and "nobody" in cases[2].find("error").get("message")
    assert all(words in cases[1].find("failure").text for words in ("P: s -> t", "It fails because P.s is false"))


def test_junit_never_replaces_a_model(ask, tmp_path):
    (tmp_path / "other.xml").write_text("<nta/>")
    assert ask("E<> P.t", "--junit", "other.xml").code == 2 and (tmp_path / "other.xml").read_text() == "<nta/>"


def test_the_summary_counts_what_is_not_proven(ask):
    done = ask("A[] P.s\nA[] !P.t\nE<> P.s", model=STOPWATCH)
    assert done.code == 0
    assert done.out.endswith("2 answers are not proven for dense time. To fail on them, use --time dense.\n")
    assert "proven" not in ask("E<> P.t\nE<> P.s").out


def test_statistical_queries(ask, tmp_path):
    queries = [(0.5, FIRST_IS_LOW), (0.7, FIRST_IS_LOW), ("not satisfied", f"{FIRST_IS_LOW} >= 0.9")]
    queries += [(0.3, "E[<=1; 3](max: 0.1 + 0.2)"), ("satisfied", f"{FIRST_IS_LOW} <= 0.1")]
    text = "".join(f"// expect: {answer}\n{query}\n" for answer, query in queries)
    done = ask(text, "--expected", "--junit", "report.xml", model=LEAK)
    failures = [case.find("failure") for case in ElementTree.parse(tmp_path / "report.xml").iter("testcase")]
    assert [failure is None for failure in failures] == [True, False, True, True, False] and done.code == 1
    assert failures[1].get("message").endswith("95% confidence; expected 0.7") and "draining -> low" in failures[4].text
    assert done.out.endswith("3 as expected, 2 not\n")
