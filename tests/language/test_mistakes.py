"""What beginners write gets an error that names the fix."""

import pytest

import tacheck


def model(invariant="x <= 5", labels="", declarations=""):
    return f"""clock x; int sides; bool p, q; {declarations}
process P() {{ state a {{ {invariant} }}, b; init a; trans a -> b {{ {labels} }}; }} system P;"""


@pytest.mark.parametrize(
    ("query", "fix"),
    [
        *[(f"p {arrow} q", "write p --> q, with two dashes") for arrow in ("->", "=>", "==>", "~>", "leads to")],
        ("p ---> q", "write p --> q"),
        *[(query, "write 'imply'") for query in ("A[] p -> q", "A[] (p -> q)", "A[] p => q", "Pr[<=1](<> p -> q)")],
        *[(query, "p --> q, with nothing before it") for query in ("A[] p --> q", "A[] (p --> q)", "A<> p --> q")],
        ("A[] p <-> q", "write (p) == (q)"),
        ("E<> x >= 30 && sides = 0", "to compare, write =="),
        ("E<> x =< 3", "write '<='"),
        ("E<> sides <> 3", "write '!='"),
        ("E<> True", "write 'true'"),
        ("A[] not Deadlock", "write 'deadlock'"),
    ],
)
def test_in_a_query(query, fix):
    with pytest.raises(tacheck.InvalidError) as refusal:
        tacheck.loads(model()).check(query)
    assert fix in refusal.value.message


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        *[
            (model(labels=f"guard {guard};"), "to compare, write ==")
            for guard in ("x >= 30 && sides = 0", "sides = 0 && x >= 30", "p || sides = 1", "!p = 1", "sides + 1 = 2")
        ],
        (model(declarations="void f() { if (p && sides = 0) sides++; }"), "to compare, write =="),
        (model(labels="assign x = 0 && sides = 0;"), "put a comma"),
        (model(labels="guard p -> q;"), "write 'imply'"),
        (model(labels="guard True;"), "write 'true'"),
        (model(labels="assign p = FALSE;"), "write 'false'"),
        (model(labels="reset x = 0;"), "the keyword is 'assign'"),
        (model(labels="guard: p;"), "leave out the ':'"),
        (model(labels="invariant x <= 5;"), "belongs to a location, as in state a { x <= 5 }"),
        *[
            (model(invariant), "no keyword and no ';', as in state a { x <= 5 }")
            for invariant in ("invariant x <= 5;", "\n invariant x <= 5", "inv x <= 5", "invariant: p", "guard x <= 5;")
        ],
        (model("x >= 30"), "to make a process wait, use a guard"),
    ],
    ids=lambda _: "",
)
def test_in_a_model(text, fix):
    with pytest.raises(tacheck.InvalidError) as refusal:
        tacheck.loads(text)
    assert fix in refusal.value.message


@pytest.mark.parametrize("command", [["lint"], ["check", "-q", "E<> P.b"]])
def test_a_lower_bound_in_an_invariant_is_flagged_once(cli, tmp_path, command):
    (tmp_path / "m.xta").write_text(model().replace(", b;", ", b { x >= 30 };"))
    assert cli(command[0], "m.xta", *command[1:]).err.count("this invariant is a lower bound") == 1


def test_an_equality_is_flagged_but_not_a_row_of_quantified_rates(cli, tmp_path):
    rates = "forall (i : int[0,1]) x[i]' == on[i] && forall (j : int[0,1]) y[j]' == on[j]"
    locations = f"a {{ {rates} }},\n b {{ x[0] == 0 }}"
    (tmp_path / "m.xta").write_text(
        f"clock x[2], y[2]; bool on[2]; process P() {{ state {locations}; init a; }} system P;"
    )
    flagged = [line for line in cli("lint", "m.xta").err.splitlines() if "compares a clock with ==" in line]
    assert [line.split(":")[1] for line in flagged] == ["2"]
