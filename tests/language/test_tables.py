"""Long tables are read without a node for each number, and mean just what they would with one."""

import math
import random

import pytest

import tacheck
from tacheck.base.errors import Errors
from tacheck.language.loading import load_text
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax import tables
from tacheck.model import code as c

XTA = "%s\nprocess P() { state a; init a; } system P;"
XML = """<nta><declaration>%s</declaration><template><name>P</name><location id="a"/><init ref="a"/></template>
<system>system P;</system></nta>"""
# The start of a declaration, the dimensions after the first, and the shape of an element
KINDS = [
    ("const int", "", 0),
    ("int[-9,9]", "", 0),
    ("meta int", "[2][1]", [[0], [0]]),
    ("const bool", "[2]", [0, 0]),
    ("const double", "", 0),
    ("const struct { int[-9,9] a; int b[2]; double d; bool e; }", "", [0, [0, 0], 0, 0]),
    ("struct { int a; clock x; }", "", [0, 0]),
    ("clock", "", 0),
]
ODDITIES = [
    "K", "unknown", "1 + 1", "010", "10", "-10", "- 1", "--1", "+1", "true", "1.5", "-2e3", "1e", "2147483648",
    "-2147483648", "2147483647", "2139999999",
    "-2147483649", "99999999999", "{1}", "{}", "{1,}", "1,", "1 1", "1, 1", "a: 1", "1 /* }, */", "@",
    "1 // ,\n", "1 \\\n", "truest", "/* 1",
]  # fmt: skip


def random_table(rng):
    start, rest, shape = rng.choice(KINDS)
    count, oddness = rng.randint(1, 8), rng.choice([0, 0.03, 0.1])

    def written(part):
        if rng.random() < oddness:
            return rng.choice(ODDITIES)
        if isinstance(part, list):
            return "{" + rng.choice([",", " ,\n", ", /* 5 */ "]).join(map(written, part)) + rng.choice(["}", " }"])
        return str(rng.randint(0, 1) if "bool" in start or "clock" in start else rng.randint(-9, 9))

    return f"const int K = 1; {start} T[{count + (rng.random() < 0.1)}]{rest} = {written([shape] * count)};"


def meaning(text):
    try:
        system = load_text(text, {}).system
        networks = [system.checked, system.for_runs().checked if system.for_runs else system.checked]
    except Errors as found:
        return str(found.errors[0])
    return repr([(own.constants, own.slots, own.clock_starts) for own in networks]), list(map(str, system.warnings))


@pytest.mark.parametrize("form", [XTA, XML], ids=["xta", "xml"])
def test_the_short_cut_changes_no_value_and_no_message(form, monkeypatch):
    monkeypatch.setattr("tacheck.language.syntax.parser.read_cached", lambda _: None)
    monkeypatch.setattr("tacheck.language.syntax.parser.write_cached", lambda *_: None)
    rng, refused = random.Random(form), 0
    for _ in range(250):
        text, meanings = form % random_table(rng), []
        for shortest in (1, math.inf):
            monkeypatch.setattr(tables, "SHORTEST", shortest)
            meanings.append(meaning(text))
        assert meanings[0] == meanings[1], text
        refused += isinstance(meanings[0], str)
    assert 25 < refused < 125


@pytest.mark.parametrize("form", [XTA, XML], ids=["xta", "xml"])
def test_a_large_table_takes_few_nodes(form, monkeypatch):
    rows = [[-row, row % 7] for row in range(30_000)]
    written = [f"{{{a}, {b}}}" for a, b in rows]
    written[500] = "{-500, THREE}"
    made = []
    monkeypatch.setattr(c.Literal, "__init__", lambda *given: made.append(c.Node.__init__(*given)))
    loaded = load_text(
        form % ("const int THREE = 3; const int T[30000][2] = {" + ", // row\n".join(written) + "};"), {}
    )
    assert loaded.system.value_of("T") == rows
    assert len(list(n.walk(loaded.document))) < 100 and len(made) < 100


@pytest.mark.parametrize("form", [XTA, XML], ids=["xta", "xml"])
@pytest.mark.parametrize(
    ("wrong", "words", "offset"), [("1.5", "double", 0), ("2 3", "expected", 2), ("4000000000", "32 bits", 0)]
)
def test_a_mistake_in_a_large_table_has_its_place(form, wrong, words, offset):
    rows = ["1, 2, 3"] * 1000
    rows[700] = f"1, {wrong}, 3"
    with pytest.raises(tacheck.Error, match=words) as refusal:
        tacheck.loads(form % ("const int T[3000] = {" + ",\n".join(rows) + "};")).check("E<> true")
    assert (refusal.value.line, refusal.value.column) == (701, 4 + offset)
