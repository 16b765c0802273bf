"""The forms of a query that are read, and what is said of those that are not."""

import pytest

import tacheck

MODEL = """clock x; int __n; const int K = 3;
    process P() { state s { x <= 4 }, t; init s; trans s -> t { guard x > 1; assign __n = 1; }; } system P;"""


@pytest.mark.parametrize(
    ("query", "value", "attained"),
    [
        ("sup{P.s}: x + 1", 5, True),
        ("inf{P.t}: 2 + x - K", 0, False),
        ("sup: x + K", "unbounded", False),
        ("sup{false}: x + 1", None, False),
    ],
)
def test_a_constant_is_added_to_a_clock(query, value, attained):
    (found,) = tacheck.loads(MODEL).check(query).values
    assert (found.expression, found.value, found.attained) == (query.partition(": ")[2], value, attained)


@pytest.mark.parametrize(
    ("query", "kind", "message"),
    [
        ("A[] (P.s imply A<> P.t)", "invalid", "write p --> q"),
        ("E<> /* A[] */ E<> P.t", "invalid", "E<> can only begin a query"),
        ("P.s --> A[] P.t", "invalid", "A[] can only begin a query"),
        ("inf: 2 - x", "invalid", "not a difference"),
        ("sup: x + __n", "unsupported", "only a constant"),
        ("E<> P.t && cost <= 5", "unsupported", "cost"),
        ("inf{P.t}: cost", "invalid", "no prices"),
        ("acontrol: A<> P.t", "unsupported", "approximate games"),
    ],
)
def test_what_is_refused_is_named(query, kind, message):
    with pytest.raises(tacheck.Error) as raised:
        tacheck.loads(MODEL).check(query)
    assert raised.value.kind == kind and message in raised.value.message


def test_a_name_with_underscores_is_no_heading(cli, tmp_path):
    (tmp_path / "m.xta").write_text(MODEL)
    (tmp_path / "m.q").write_text("______\n__ Safety __\n__n == 0 --> __n == 1\n")
    assert [result["query"] for result in cli("check", "m.xta", "--json").json["results"]] == ["__n == 0 --> __n == 1"]


def test_a_constant_that_is_given_twice_is_warned_of(cli):
    arguments = ["check", "bridge", "-D", "LIMIT=3", "-D", "LIMIT=17"]
    assert cli(*arguments).code == 0 and "-D LIMIT is given twice" in cli(*arguments).err
    assert ["twice" in warning["message"] for warning in cli(*arguments, "--json").json["warnings"]] == [True]


def test_xor_is_taken_with_a_warning():
    result = tacheck.loads(MODEL).check("A[] P.s xor P.t")
    assert result.verdict is tacheck.Verdict.SATISFIED and "UPPAAL does not take 'xor'" in result.warnings[0].message
