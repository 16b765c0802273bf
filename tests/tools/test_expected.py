"""Guarding a model in CI: expected answers, JUnit, and the closing summary."""

from itertools import pairwise
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import lxml.html
import pytest

from support.leak import FIRST_IS_LOW, LEAK

MODEL = "clock x; process P() { state s { x <= 4 }, t; init s; trans s -> t { guard x > 1; }; } system P;"
STOPWATCH = """clock x, z; process P() { state s { z' == 0 }, b, t; init s;
    trans s -> b { guard x > 0 && x < 1; }, b -> t { guard z > 1 && x < 1; }; } system P;"""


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
        ("// Expected: 5\nsup{P.s}: x\n// Expected: false\nE<> P.t\n// Expected: false\nA[] P.s", [False, False, True]),
        ("// Expected result: TRUE (it can leave)\nE<> P.t\n/** EXPECT:F */\nE<> P.t", [True, False]),
        (
            "// expect: <= 4\nsup{P.s}: x\n// expect: <= 3\nsup{P.s}: x\n// expect: 4, ...\nsup{P.s}: x, 1",
            [True, False, True],
        ),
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


@pytest.mark.parametrize("comment", ["Expected: flase", "Expected: that it can leave", "expect:", "expect: 4 or 5"])
def test_an_expectation_that_cannot_be_read_is_an_error(ask, comment):
    done = ask(f"// {comment}\nE<> P.t", "--expected")
    assert done.code == 2 and "is not an answer to expect" in done.err


def test_a_value_of_which_nothing_is_expected_is_not_called_as_expected(ask):
    out = ask("sup{P.s}: x\nE<> P.t", "--expected").out
    assert out.count("As expected") == 1 and out.endswith("1 as expected, 1 not compared\n")


def xml_with(queries):
    listed = "".join(f"<query><formula>{escape(formula)}</formula>{saved}</query>" for formula, saved in queries)
    model = f"<declaration>const int K = 7;</declaration><system>{escape(MODEL)}</system>"
    return f"<nta>{model}<queries>{listed}</queries></nta>"


def quantity(value):
    return f'<result outcome="success" type="quantity" value="{value}"/>'


SAVED = {
    ("E[<=9; 50](max: K)", quantity("100 ± 0.1")): False,
    ("E[<=9; 50](max: K)", quantity("7.05 ± 0.1 (95% CI)")): True,
    ("Pr[<=9](<> P.t)", quantity("≤ 0.0499441 (95% CI)")): False,
    ("Pr[<=9](<> P.t)", quantity("≥ 0.950056 (95% CI)")): True,
    ("Pr[<=9](<> false)", quantity("≤ 0.0499441 (95% CI)")): True,
    ("Pr[<=9](<> P.t)", '<expect outcome="success" type="probability" value="0.5"/>'): False,
    ("E<> P.t", '<expect outcome="failure" type="symbolic"/><result outcome="success" type="quality"/>'): False,
    ("A[] P.s", '<expect outcome="failure" type="symbolic"/>'): True,
    ("sup: K", '<expect outcome="success" type="value" value="8"/>'): False,
    ("sup: K, K + 1", quantity(7)): True,
    ("sup: K, K + 1", quantity(8)): False,
}


@pytest.mark.parametrize("copies", [[], ["copy.xml"], ["copy.xta"], ["copy.xta", "again.xml"]])
def test_what_an_xml_expects_is_compared_and_survives_export(cli, tmp_path, copies):
    (tmp_path / "m.xml").write_text(xml_with(SAVED), encoding="utf-8")
    for source, target in pairwise(["m.xml", *copies]):
        assert cli("export", source, "-o", target).code == 0
    done = cli("check", ["m.xml", *copies][-1], "--expected", "--json")
    assert [result["expected"]["met"] for result in done.json["results"]] == list(SAVED.values()) and done.code == 1


@pytest.mark.parametrize("saved", [quantity("about 3"), '<expect outcome="sucess"/>', '<expect outcome="maybe_true"/>'])
def test_what_an_xml_expects_must_be_readable(cli, tmp_path, saved):
    (tmp_path / "m.xml").write_text(xml_with([("sup: K", saved)]))
    assert cli("export", "m.xml", "-o", "m.xta").code == 0
    assert [cli("check", name, "--expected").code for name in ("m.xml", "m.xta")] == [2, 2]


@pytest.mark.parametrize(("value", "kept"), [(7, ["7", "9"]), (9, ["satisfied", "9"])])
@pytest.mark.parametrize("target", ["new.xml", "new.xta"])
def test_export_drops_the_results_for_another_constant(cli, tmp_path, value, kept, target):
    (tmp_path / "m.xml").write_text(xml_with([("sup: K", quantity(7)), ("sup: K", '<expect value="9"/>')]))
    assert ("left out" in cli("export", "m.xml", "-D", f"K={value}", "-o", target).err) == (value != 7)
    assert [own["expected"]["answer"] for own in cli("check", target, "--expected", "--json").json["results"]] == kept


def test_the_page_agrees_with_the_exit_code(ask, tmp_path):
    done = ask("// expect: not satisfied\nA[] P.s\n// expect: not satisfied\nE<> P.t", "--expected", "--html", "r.html")
    badges = lxml.html.parse(tmp_path / "r.html").xpath("//a[contains(@class, 'verdict')]")
    assert done.code == 1 and [(badge.text, badge.get("class").split()[1]) for badge in badges] == [
        ("1 not as expected", "not-satisfied"),
        ("1 as expected", "satisfied"),
        ("satisfied", "not-satisfied"),
        ("not satisfied", "satisfied"),
    ]


def test_no_answer_never_passes(without_boxes, ask):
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
    done = ask("A[] P.s\nA[] !P.t\nE<> P.s", "--time", "integer", model=STOPWATCH)
    assert done.code == 0
    assert done.out.endswith("2 answers are not proven for dense time.\n")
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
