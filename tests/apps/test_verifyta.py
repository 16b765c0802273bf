"""verifyta's command line: as its text, through its files, and as PyUPPAAL drives it."""

import platform
import re
import shutil
import sys
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from support.leak import FAILS, FIRST_IS_LOW, LEAK
from tacheck.apps.verifyta.stays import Stay

HANDSHAKE = """
clock x; int n; chan go;
process P() {
    state a { x <= 3 }, b, c; urgent b; init a;
    trans a -> b { select k : int[1,2]; guard x >= 3 && /* only */ k == 2; sync go!; assign n = k; }, b -> c { };
}
process Q() { state a, b; init a; trans a -> b { sync go?; }; }
system P, Q;
"""
# Both edges have to fire between 1 and 2, one after the other.
FRACTIONS = """
clock x, y;
process P() { state a, b, c { x < 2 }; init a; trans a -> b { guard x > 1; assign y = 0; }, b -> c { guard y > 0; }; }
system P;
"""


@pytest.fixture
def verifyta(cli, tmp_path):
    def call(model, queries, *flags):
        (tmp_path / "m.xta").write_text(model)
        (tmp_path / "m.q").write_text(queries)
        return cli("verifyta", "m.xta", *flags)

    return call


def claims(outcome):
    """What clients search for."""
    return re.findall("is satisfied|NOT satisfied", outcome.out + outcome.err)


def test_the_version_names_tacheck_and_suits_the_clients(cli):
    outcome = cli("verifyta", "-v")
    words = outcome.out.split(" ")
    assert (outcome.code, outcome.err) == (0, "") and outcome.out.startswith("tacheck")
    assert words[words.index("UPPAAL") + 1] == re.search(r"\d+\.\d+\.\d+", outcome.out)[0] == "5.0.0"


def test_verdicts_and_values(verifyta):
    queries = "E<> P.c\n// no\nA[] n == 0\nsup{P.a}: x, n\nsup: x\ninf{P.c}: x\n"
    outcome = verifyta(HANDSHAKE, queries, "-q", "-s", "-C", "-o0", "-S", "2", "-A", "-a", "0.01", "--seed=4")
    assert (outcome.code, outcome.err) == (0, "")
    assert outcome.out.split("\n\n") == [
        "\nVerifying formula 1 at m.q:1\n -- Formula is satisfied.",
        "Verifying formula 2 at m.q:3\n -- Formula is NOT satisfied.",
        "Verifying formula 3 at m.q:4\n -- Formula is satisfied.\nsup: 3, 0:\nx <= 3\nn <= 0",
        "Verifying formula 4 at m.q:5\n -- Formula is satisfied.\nsup: ∞:\nx < ∞",
        "Verifying formula 5 at m.q:6\n -- Formula is satisfied.\ninf: 3:\nx >= 3\n",
    ]


def test_the_header_the_summary_and_one_query(verifyta):
    out = verifyta(HANDSHAKE, "E<> P.c\nA[] n == 0", "-u", "-r", "7", "--query-index", "1").out
    assert out.startswith("Options for the verification:\n") and "\n  Seed is 7\n" in out
    assert re.findall(r"formula (\d)", out) == ["2"] and re.search(r"\n -- States stored : [1-9]\d* states\n", out)
    assert verifyta(HANDSHAKE, "E<> P.c", "--query-index", "1").code == 2


def test_a_text_trace(verifyta):
    outcome = verifyta(HANDSHAKE, "A[] not P.c", "-t1")
    assert outcome.out.endswith(" -- Formula is NOT satisfied.\nShowing counter example.\n")
    assert outcome.err.strip().split("\n\n") == [
        "State:\n( P.a Q.a )\nx=0 n=0 #depth=0",
        "Delay: 3",
        "State:\n( P.a Q.a )\nx=3 n=0 #depth=0",
        "Transitions:\n  P.a->P.b { x >= 3 && k == 2, go!, n := k }\n  Q.a->Q.b { 1, go?, 1 }",
        "State:\n( P.b Q.b )\nx=3 n=2 #depth=1",
        "Transitions:\n  P.b->P.c { 1, tau, 1 }",
        "State:\n( P.c Q.b )\nx=3 n=2 #depth=2",
    ]


def test_fractions_in_text(verifyta):
    delays = map(float, re.findall(r"Delay: (.*)", verifyta(FRACTIONS, "E<> P.c", "-t0").err))
    first, second = delays
    assert 1 < first < first + second < 2
    symbolic = verifyta(FRACTIONS, "E<> P.c", "-t0", "-Y").err
    assert "State:" not in symbolic and "Delay" not in symbolic
    assert {"x>1", "x<2", "y>0", "y<1", "x-y<2", "y-x<-1"} <= set(re.split(",? ", symbolic.split("( P.c )\n")[1]))


def test_trace_files(verifyta, tmp_path):
    for _ in range(2):  # those of the run before are replaced
        outcome = verifyta(HANDSHAKE, "A[] n < 3\nE<> P.b", "-t0", "-f", "t", "-X", "t")
        assert (outcome.code, outcome.err) == (0, "") and " -- Writing witness trace to t-2.xtr\n" in outcome.out
    assert sorted(file.name for file in tmp_path.glob("t*")) == ["t-2", "t-2.xtr", "t2.xml"]
    equal = "1 2 0/./2 0 6/./2 1 0/./."
    assert (tmp_path / "t-2.xtr").read_text().replace("\n", "/") == (
        f"0 0 /./0 1 0/./0 2 0/./1 0 6/./{equal}/0 /./1 1 /./0 1 -6/./0 2 -6/./1 0 6/./{equal}/2 /./0 0 2 ; 1 0 ; ././"
    )
    trace = etree.parse(tmp_path / "t2.xml")
    assert trace.xpath("location_vector/@locations") == ["P.a Q.a", "P.b Q.b"]
    assert trace.xpath("transition/@edges") == ["P.Edge1 Q.Edge1"]
    assert trace.xpath("//edge[@id='P.Edge1']/guard/text()") == ["x >= 3 && k == 2"]
    assert trace.xpath("//clockbound[@clock1='sys.#t(0)'][@clock2='sys.x']/@bound") == ["0", "-3"]


def test_a_trace_never_replaces_a_model(verifyta, tmp_path):
    (tmp_path / "t1.xml").write_text("<nta/>")
    outcome = verifyta(HANDSHAKE, "E<> P.b", "-t0", "-X", "t")
    assert (outcome.code, outcome.out, (tmp_path / "t1.xml").read_text()) == (2, "", "<nta/>")


def test_a_run_that_waits_for_ever_has_no_upper_bounds(verifyta):
    last = verifyta(HANDSHAKE, "A<> n == 1", "-t0", "-y").err.split("( P.c Q.b )\n")[1]
    assert "x>=3" in last and not re.search(r"(^| )x<", last)


@settings(max_examples=25)
@given(st.lists(st.fractions(0, 3, max_denominator=4), min_size=1, max_size=5), st.fractions(0, 2, max_denominator=3))
def test_the_bounds_imply_the_tightest_whole_bound_on_every_difference(values, delay):
    first, last = [0, *values], [0, *(value + delay for value in values)]
    indices, hair = range(len(first)), Fraction(1, 100)
    most = {(i, j): 0 if i == j else 99 for i, j in product(indices, indices)}
    for left, right, value, strict in Stay((), first, last, ()).bounds():
        assert all(own[left] - own[right] <= value - strict * hair for own in (first, last))
        most[left, right] = value - strict * hair
    for k, i, j in product(indices, repeat=3):
        most[i, j] = min(most[i, j], most[i, k] + most[k, j])
    for i, j in most:
        real = Fraction(max(own[i] - own[j] for own in (first, last)))
        assert most[i, j] == real if real.denominator == 1 else most[i, j] < real // 1 + 1


def test_the_compiled_model(verifyta, monkeypatch):
    monkeypatch.setenv("UPPAAL_COMPILE_ONLY", "1")
    outcome = verifyta(HANDSHAKE, "")
    sections = {name: rows for name, *rows in map(str.splitlines, outcome.out.strip().split("\n\n"))}
    texts = dict(row.split(":::") for row in sections["expressions"])
    assert sections["layout"][2:6] == [
        "2:clock:2:x",
        "3:var:-32768:32767:0:0:n",
        "4:location::a",
        "5:location:urgent:b",
    ]
    assert sections["processes"] == ["0:0:P", "1:0:Q"] and texts[sections["locations"][0].split(":")[2]] == "x <= 3"
    assert [[*row.split(":")[:3], *map(texts.get, row.split(":")[3:])] for row in sections["edges"]] == [
        ["0", "4", "5", "x >= 3 && k == 2", "go!", "n := k"],
        ["0", "5", "6", "1", "0", "1"],
        ["1", "7", "8", "1", "go?", "1"],
    ]
    monkeypatch.setenv("UPPAAL_COMPILE_ONLY", "")
    assert claims(verifyta(HANDSHAKE, "E<> P.c")) == ["is satisfied"]


@pytest.mark.parametrize(
    ("query", "flags", "code"),
    [("A[] n >= 0", ["--max-states", "5"], 3), ("acontrol: A[] n > 0", [], 3), ("E<> m", [], 2), ("A[] n < 99", [], 4)],
)
def test_no_answer_is_no_claim_and_a_failure(verifyta, query, flags, code):
    counter = "int[0,50] n; process P() { state a; init a; trans a -> a { assign n++; }; } system P;"
    outcome = verifyta(counter, f"{query}\nE<> n == 1", *flags)
    assert (outcome.code, claims(outcome)) == (code, ["is satisfied"]) and " -- Aborted.\n\nVerifying" in outcome.out
    assert re.fullmatch(r"m\.(q|xta):1: \[error\] .*\n", outcome.err)


def test_an_unproven_answer_is_only_a_maybe(verifyta, without_boxes):
    # With a stopwatch, whole delays prove nothing about a strict bound.
    model = """clock x, y; process P() { state a { x <= 1 }, b { y' == 0 }, c; init a;
        trans a -> b { }, b -> a { guard x >= 2; assign x = 0; }, b -> c { guard y < 0; }; } system P;"""
    outcome = verifyta(model, "A[] not (P.b && x > 0 && x < 0)\nE<> P.b && y > 5 && y < 5", "-t0")
    assert (outcome.code, claims(outcome)) == (3, [])
    assert re.findall("Formula (.*)", outcome.out) == ["MAY be satisfied.", "MAY NOT be satisfied."]
    assert outcome.err.count("[error] not proven for dense time") == 2


def test_a_limit_leaves_a_maybe_or_bounds_and_never_a_value(verifyta):
    # Whole delays never take the loop, and dense time takes it 9,000 times.
    model = """clock x, y; int[0,9000] n; process P() { state a { x <= 1 }, b; init a;
        trans a -> a { guard y > 0 && x < 1 && n < 9000; assign y = 0, n++; }, a -> b { guard n == 9000; }; }
        system P;"""
    outcome = verifyta(model, "A[] not P.b\nsup: n", "-q", "-t0", "--max-states", "50")
    assert (outcome.code, claims(outcome)) == (3, [])
    assert [block.strip().splitlines()[1:] for block in outcome.out.split("\n\n")] == [
        [" -- Formula MAY be satisfied."],
        [" -- Aborted."],
    ]
    assert int(re.search(r"m\.q:2: \[error\] no answer: .*; the value is at least (\d+)", outcome.err)[1]) < 9000


def test_a_run_proves_the_verdict_even_if_it_may_not_be_the_fastest(verifyta):
    model = """clock x, y; process P() { state a { x <= 3 }, b { y' == 0 }, c; init a;
        trans a -> b { guard x > 1; }, b -> c { guard x > 4; }; } system P;"""
    outcome = verifyta(model, "E<> P.c", "-t2", "-f", "t")
    assert (outcome.code, outcome.err, claims(outcome)) == (0, "", ["is satisfied"])
    assert re.search(r"\[warning\] .*fastest", outcome.out)


@pytest.mark.parametrize("flags", ["-M", "-c 1", "-F 1", "-O csv", "-G f", "-t 4", "--no-such 1", "-a 2"])
def test_flags_that_cannot_be_honoured_are_refused(verifyta, flags):
    outcome = verifyta(HANDSHAKE, "E<> P.c", *flags.split())
    assert (outcome.code, outcome.out) == (2, "") and flags.split()[0] in outcome.err.splitlines()[-1]


def test_flags_that_change_no_answer_are_taken(verifyta, cli, tmp_path):
    flags = "--truncation-error 0.01 --truncation-time-error=0.01 --learning-method -1 --good-runs 9 --test-alpha 0.0"
    assert verifyta(HANDSHAKE, "E<> P.c", "-q", *flags.split(), "-x", "saved.xml") == verifyta(
        HANDSHAKE, "E<> P.c", "-q"
    )
    assert claims(cli("verifyta", "saved.xml")) == ["is satisfied"]
    assert [cli("verifyta", *own.split()).code for own in ("--key K --lease 1", "--stdc-version", "-q")] == [0, 0, 2]


def test_errors_go_to_stderr_and_warnings_do_not(verifyta):
    outcome = verifyta(HANDSHAKE.replace("n = k", "m = k"), "E<> P.c")
    assert (outcome.code, outcome.out) == (2, "") and outcome.err.startswith("m.xta:5: [error] unknown name 'm'")
    hiding = HANDSHAKE.replace("int n", "int n, k")
    outcome = verifyta(hiding, "E<> P.c")
    assert outcome.err == "" and outcome.out.splitlines()[-1].startswith("m.xta:5: [warning] ")
    assert "warning" not in verifyta(hiding, "E<> P.c", "-W").out


def test_in_xml_a_message_names_the_element(cli, tmp_path):
    model = """<nta><declaration>int n;</declaration><template><name>P</name><location id="a"/><init ref="a"/>
        <transition><source ref="a"/><target ref="a"/><label kind="guard">n == 0</label><label kind="assignment">n++,
        m++</label></transition></template><system>system P;</system>
        <queries><query><formula/></query><query><formula>E&lt;&gt; k</formula></query></queries></nta>"""
    (tmp_path / "m.xml").write_text(model)
    assert cli("verifyta", "m.xml").err.startswith("m.xml:/nta/template[1]/transition[1]/label[2]:2: [error] unknown")
    (tmp_path / "m.xml").write_text(model.replace("m++", "n++"))
    outcome = cli("verifyta", "m.xml")
    assert "\nVerifying formula 1 at /nta/queries/query[2]/formula\n" in outcome.out
    assert outcome.err.startswith("m.xml:/nta/queries/query[2]/formula:1: [error] unknown name 'k'")


def test_statistical_queries_have_uppaals_lines(verifyta):
    queries = [
        "Pr[<=1]([] h > 0)",
        f"{FIRST_IS_LOW} >= 0.9",
        f"{FIRST_IS_LOW} >= Pr[#<=1](<> false)",
        "E[#<=1; 400](max: t)",
        "simulate [<=1; 2] {t, n, t}",
    ]
    outcome = verifyta(LEAK, "\n".join(queries), "-q", "-t0", "-w", "0.5", "-r0")
    sure, test, comparison, mean, runs = (block.strip().splitlines()[1:] for block in outcome.out.split("\n\n"))
    assert (outcome.code, outcome.err) == (0, "")
    assert sure == [" -- Formula is satisfied.", "(72/72 runs) Pr([] ...) in [0.950056,1] (95% CI)"]  # as UPPAAL saved
    assert "NOT" in test[0] and "runs) H1" in test[1] and "runs) Pr(..)/Pr(..) >= 1" in comparison[1]
    middle, margin = map(float, re.fullmatch(r"\(400 runs\) E\(max\) = (.*) ± (.*) \(95% CI\)", mean[1]).groups())
    assert middle == pytest.approx(1.5, abs=0.05) and margin == pytest.approx(1.96 * (12 * 400) ** -0.5, rel=0.1)
    bars = re.fullmatch(rf"Values in \[1\..*,1\..*\] mean={middle} steps=0.5: (\d+) (\d+)", mean[2]).groups()
    assert sum(map(int, bars)) == 400
    ramp, flat = ([f"[{run}]: (0,0) (1,{end})" for run in (0, 1)] for end in "10")
    assert runs[1:] == ["t:", *ramp, "n:", *flat, "t:", *ramp]


def test_each_call_has_a_fresh_seed_and_prints_it(verifyta):
    queries = "simulate [#<=1] { t }\nE<> P.c\nE[#<=1; 9](max: t)"
    model = "clock t; process P() { state a { t <= 1 }, c; init a; trans a -> c { }; } system P;"
    first, second = (verifyta(model, queries).out for _ in range(2))
    seed = re.search(r"Seed is (\d+)", first)[1]
    assert first.partition("Verifying")[2] != second.partition("Verifying")[2]
    assert verifyta(model, queries, "-r", seed).out == first and first.index("[0]:") < first.index("E(max)")


HEADINGS = {
    "2*x": "2 * x", "(x)+(n*2)": "x + n * 2", "(n+1)*(2-n)": "(n + 1) * (2 - n)", "(n-1)-(n-2)": "n - 1 - (n - 2)",
    "not(P(1).a)and P( 0 ).a": "!P[1].a && P[0].a", "n>0 imply true": "!(n > 0) || true", "n?1.50:2.0": "n ? 1.5 : 2",
    "fmax(x,-(-n))": "fmax(x, -(-n))", "v[ n+0 ]/* first */+1": "v[n + 0] + 1",
    "1+(sum (i : id_t) v[i])": "1 + (sum(i:id_t) v[i])",
}  # fmt: skip


def test_a_trajectory_is_headed_as_uppaal_prints_its_expression(verifyta):
    model = "typedef int[0,1] id_t; clock x; int n, v[2]; process P(id_t i) { state a; init a; } system P;"
    out = verifyta(model, f"simulate [<=1] {{ {','.join(HEADINGS)} }}", "-q").out
    assert re.findall(r"(.*):\n\[0\]", out) == list(HEADINGS.values())


@pytest.mark.parametrize(("item", "runs", "bars"), [("t", 1600, 10), ("t", 5, 1), ("fint(3 * t)", 1600, 3)])
def test_a_histogram_has_a_quarter_of_the_root_of_its_values_for_bars(verifyta, item, runs, bars):
    heights = verifyta(LEAK, f"E[#<=1; {runs}](max: {item})", "-r0").out.rpartition(":")[2].split()
    assert (len(heights), sum(map(int, heights))) == (bars, runs)


def test_statistical_flags_and_failures(verifyta):
    assert "(0/528 runs) Pr(<> ...) in [0,0.00998451] (99% CI)" in (  # as UPPAAL saved
        verifyta(LEAK, "Pr[<=1](<> false)", "-a", "0.01", "-E", "0.01", "-D", "0.1").out
    )
    one, other = (verifyta(LEAK, FIRST_IS_LOW, "-q", "-r", seed, "-w", "nan") for seed in (1, 2))
    assert one.out != other.out and one.code == other.code == 0
    for query, code in ((FAILS, 4), ("E<> T.low", 3)):
        outcome = verifyta(LEAK, query, "-t0")
        assert (outcome.code, claims(outcome)) == (code, []) and "[error]" in outcome.err


def test_libraries_are_not_loaded_unasked(verifyta):
    importing = 'import "./no-such-library" { int f(); };' + HANDSHAKE
    assert "--allow-libraries" in verifyta(importing, "E<> P.c").err
    assert "--allow-libraries" not in verifyta(importing, "E<> P.c", "--allow-libraries").err


# There are two ways to the end: left at once, or right between 1 and 2.
FORK = """
broadcast chan left, right, done; clock x; int n;
process Walker() {
    state start, west, east, end; init start;
    trans start -> west { sync left!; assign n = 1; }, start -> east { guard x > 1 && x < 2; sync right!; },
          west -> end { guard x >= 4; sync done!; }, east -> end { sync done!; assign n = 2; };
}
system Walker;
"""


@pytest.fixture
def client(cli, tmp_path, monkeypatch):
    """Makes PyUPPAAL's model of FORK with one query."""
    pyuppaal = pytest.importorskip("pyuppaal")

    monkeypatch.chdir(tmp_path)
    # Its wheel has its trace reader without the permission to run, so the test runs a copy.
    reader = Path(shutil.copy(pyuppaal.utap.TRACEER_FILE, tmp_path))
    reader.chmod(0o700)
    monkeypatch.setattr(pyuppaal.utap, "TRACEER_FILE", str(reader))
    pyuppaal.set_verifyta_path(str(Path(sys.executable).with_name("tacheck-verifyta")))

    def model(query):
        Path("fork.xta").write_text(f"{FORK}query {{ {query} }}")
        assert cli("export", "fork.xta", "-o", "fork.xml", "--force").code == 0
        return pyuppaal.UModel("fork.xml")

    return model


needs_its_reader = pytest.mark.skipif(platform.machine() != "x86_64", reason="PyUPPAAL's trace reader is for x86-64")


def test_pyuppaal_verifies(client):
    said = client("A[] n < 2").verify()
    assert "Verifying formula 1 at /nta/queries/query[1]/formula\n -- Formula is NOT satisfied.\n" in said
    with pytest.raises(ValueError, match="limit on states"):
        client("A[] n < 3").verify(verify_options="--max-states 1")


@needs_its_reader
def test_pyuppaal_reads_a_trace(client):
    trace = client("E<> n == 2").easy_verify()
    assert trace.untime_pattern == ["right", "done"]
    assert trace.states == [["Walker.start"], ["Walker.east"], ["Walker.end"]]
    assert [own.variables_value for own in trace.global_variables] == [["0"], ["0"], ["2"]]
    before, after = (set(map(str, zone.clockzones)) for zone in trace.clock_constraints[:2])
    assert "x - #t(0) < 2" in before and "#t(0) - x < -1" in after
    assert trace.transitions[0].edges[0].guard == "x > 1 && x < 2"


@needs_its_reader
def test_pyuppaal_finds_all_patterns(client):
    patterns = client("E<> Walker.end").find_all_patterns(keep_tmp_file=False)
    assert sorted(pattern.untime_pattern for pattern in patterns) == [["left", "done"], ["right", "done"]]


TOLLS = """process P() { state a, b, c; init a;
    trans a -> c { assign cost += 9; }, a -> b { assign cost += 2; }, b -> c { assign cost += 3; }; } system P;"""


@pytest.mark.parametrize(
    ("flags", "has_trace"), [(["-t3"], True), (["-t3", "-o5"], True), (["-E"], False), (["-E", "-q"], False)]
)
def test_coras_options_give_the_least_cost(verifyta, flags, has_trace):
    outcome = verifyta(TOLLS, "E<> P.c", *flags)
    assert outcome.code == 0 and " -- Formula is satisfied.\n -- Least cost: 5\n" in outcome.out
    assert ("P.a->P.b" in outcome.err) == has_trace


def test_a_number_after_capital_e_is_epsilon(verifyta):
    assert "cost" not in verifyta(TOLLS, "E<> P.c", "-E", "0.1").out
