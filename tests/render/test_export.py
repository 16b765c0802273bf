"""Models written as XML and as .xta: what survives, where it goes, and that the answers stay."""

import re
from itertools import combinations

import pytest
from lxml import etree

import tacheck
from support.leak import FIRST_IS_LOW, LEAK
from support.networks import Network, spell
from support.paths import CORPUS
from tacheck.language.loading import load_file, load_text
from tacheck.render.export.files import exported, save_as_source
from tacheck.render.export.sameness import are_same

COMMENTED = """// c1: <b>&]]>
const int N = 2, PACE[N] = {1, /* c2 */ 2}; // c3
typedef struct { int a; } pair_t;
int n; double level = 0.5; broadcast chan go;

// c4
process P(const int[0,1] i /* c5 */) { // c6
    clock x;
    int f() { /* c7 */ return n; }
    // c8
    state a { x <= PACE[i] }, // c9
          /* c10 */ b { ; 1 : 2 }, _id7 { x <= 9; 2.5 };
    branchpoint fork; // c11
    commit b; // c12
    init a;
    trans
        // c13
        a -u-> b { select k : int[0,1]; guard x >= 1 && // c14
                                               k == f(); sync go!; assign n = 1; /* c15 */ }, // c16
          -> _id7 { guard x >= 1; },
        b -> fork { },
        fork -> a { assign x = 0; probability 3; }, fork -> _id7 { probability N; };
    // c17
}
First = P(0); // c18
int late = 1; // c19
process Q() { state s; init s; trans s -> s { guard late < 3; sync go?; assign late++; }; }
system First < Q; // c20
progress { n; }
// c21
query { E<> First._id7 } // c22
// expect: 3
query { sup: late /* c23 */ }
"""

EDITED = """<?xml version="1.0" encoding="ISO-8859-1"?>
<nta><declaration>typedef int[0,1] idle; int n; // caf\xe9 c1</declaration>
<!-- c2 -->
<template><name x="1" y="2">P</name><parameter>const idle i // c3</parameter>
<location id="id0" x="10" y="20" color="#ff0000"><name x="5" y="6">default</name>
<label kind="comments">c4 */
c5</label></location>
<location id="a-1" x="200" y="20"><label kind="exponentialrate">1 +</label><urgent/></location>
<location id="id2" x="300" y="20"><name>idle</name></location>
<location id="id3" x="400" y="20"/><init ref="id0"/>
<transition controllable="false"><source ref="id0"/><target ref="a-1"/><label kind="guard">false</label>
<label kind="assignment" x="7" y="8">n = <!-- gone -->1 // c6</label><label kind="guard">n == 0</label>
<nail x="50" y="60"/></transition>
<!-- c7 -->
<transition><source ref="a-1"/><target ref="id2"/><label kind="guard">/* c8 */</label></transition>
<transition><source ref="id2"/><target ref="id3"/><label kind="assignment">n++</label></transition>
</template><system>R = P(1); system P, R; // c9</system>
<queries><query><formula/><comment>c10</comment></query>
<query><formula>E&lt;&gt; P(0).idle &amp;&amp; // c11
  R.default</formula><comment>c12</comment><result outcome="success"/></query>
<query><formula>A[] n == 0</formula><comment/><result outcome="failure"/></query>
<query><formula>E&lt;&gt; R._id3 &amp;&amp; n == 0</formula><comment>expect: not satisfied</comment>
<result outcome="success"/></query></queries></nta>"""

OLD = """const N 2, LIMITS[2] {3, 4}, LOW -1; clock x; int n; urgent chan go;
process P(const id, step; int m; urgent chan c) {
    const K id + 1;
    state a { x =< LIMITS[id], x =< 9 }, b; init a;
    trans a -> b { guard x => K, m == 0 || m == 5, m > LOW; assign m := m + step; }, b -> a { sync c!; };
}
process Q { state s; init s; }
P0 := P(0, N, n, go);
system P0, Q;
"""


@pytest.fixture
def export(cli, tmp_path):
    """Gives the text that was written."""

    def call(source, target, *flags, text=None):
        if text is not None:
            (tmp_path / source).write_bytes(text.encode("latin-1"))
        outcome = cli("export", source, "-o", target, *flags)
        assert (outcome.code, outcome.out) == (0, ""), outcome.err
        return (tmp_path / target).read_text(encoding="utf-8")

    return call


def marks(text):
    return sorted(map(int, re.findall(r"\bc(\d+)\b", text)))


def answers(path, **limits):
    results = tacheck.load(path).check_all(trace="none", **limits)
    return [(result.verdict.value, [value.value for value in result.values or ()]) for result in results]


def test_xta_to_xml_puts_each_part_in_its_place(export, cli, tmp_path):
    text = export("m.xta", "m.xml", text=COMMENTED)
    root = etree.fromstring(text.encode())
    assert [child.tag for child in root] == ["declaration", "template", "template", "system", "queries"]
    assert marks(text) == list(range(1, 24)) and "<b>&]]>" in root.findtext("declaration")
    assert "int late" in root.findtext("declaration") and root.findtext("system").startswith("First = P(0); // c18")
    first, second, third = root.findall("template[1]/location")
    assert [marks(own.findtext("label[@kind='comments']")) for own in (first, second)] == [[9], [10]]
    assert [child.tag for child in second] == ["name", "label", "label", "committed"]
    assert (third.get("id"), third.find("name"), third.findtext("label[@kind='exponentialrate']")) == (
        "id7",
        None,
        "2.5",
    )
    ids = root.xpath("//@id")
    assert len(set(ids)) == len(ids) == 5 and len(root.find("template/branchpoint")) == 0
    assert root.xpath("//@controllable") == ["false"] and root.xpath("//*[@kind='probability']/text()") == ["3", "N"]
    assert [[own.text for own in query] for query in root.iter("query")] == [
        ["E<> First._id7", "c21\nc22"],
        ["sup: late", "expect: 3\nc23"],
    ]
    assert answers(tmp_path / "m.xml") == answers(tmp_path / "m.xta") == [("satisfied", []), ("satisfied", [3])]


def test_and_back_again(export, tmp_path):
    export("m.xta", "m.xml", text=COMMENTED)
    text = export("m.xml", "back.xta")
    assert marks(text + (tmp_path / "back.q").read_text()) == list(range(1, 24))
    assert all(
        part in text for part in ("a -u-> b", "b { ; 1 : 2 }", "probability 3;", "level = 0.5", "progress { n; }")
    )
    export("back.xta", "again.xml")
    assert export("again.xml", "again.xta") == text


def test_xml_to_xta_renames_what_it_must_and_keeps_the_expected_answers(export, cli, tmp_path):
    text = export("m.xml", "m2.xta", text=EDITED)
    queries = (tmp_path / "m2.q").read_text()
    assert marks(text + queries) == list(range(1, 13)) and "café" in text and "// exponentialrate: 1 +" in text
    assert "default_ -u-> _a_1 { guard n == 0; assign n = 1; }" in text
    assert "// c11\n// expect: satisfied\nE<> P(0).idle_ && R.default_\n" in queries
    assert queries.count("// expect: not satisfied\n") == 2
    assert answers(tmp_path / "m2.xta") == answers(tmp_path / "m.xml")
    assert "P.default is now called default_" in cli("export", "m.xml", "-o", "m2.xta").err


def test_xml_keeps_its_own_layout_and_all_else(export):
    new = etree.fromstring(export("m.xml", "m2.xml", text=EDITED).encode())
    old = etree.fromstring(EDITED.encode("latin-1"))
    assert [(own.tag, own.attrib) for own in new.iter("*")] == [(own.tag, own.attrib) for own in old.iter("*")]


def test_names_that_xml_forbids(export, tmp_path):
    model = """typedef struct { int X; } s_t; s_t s; process control() { state X, sup; init X; trans X -> sup { }; }
        process Q() { int sup = 4; state a; init a; } C = control(); system control, C, Q;
        query { E<> control.sup && C.X && Q.sup == 4 && s.X == 0 }"""
    root = etree.fromstring(export("m.xta", "m.xml", text=model).encode())
    assert root.xpath("template[1]//name/text()") == ["control_", "X_", "sup_"]
    assert root.findtext(".//formula") == "E<> control_.sup_ && C.X_ && Q.sup == 4 && s.X == 0"
    assert answers(tmp_path / "m.xml") == [("satisfied", [])]


def test_old_syntax_becomes_current(export):
    text = export("m.ta", "m.xta", "-D", "LOW=-2", text=OLD)
    assert "const int N = 2, LIMITS[2] = {3, 4}, LOW = -2;" in text and "const int K = id + 1;" in text
    assert "process P(const int id, const int step, int &m, urgent chan &c) {" in text and "process Q() {" in text
    assert "{ x <= LIMITS[id] && x <= 9 }" in text and "guard x >= K && (m == 0 || m == 5) && m > LOW;" in text


def test_defined_values_are_written_into_the_constants(export, tmp_path):
    text = export("m.xta", "m.xml", "-D", "N=1+2", "-D", "PACE={4,5,6}", text=COMMENTED)
    assert "const int N = 3, PACE[N] = {4,5,6}; // c3" in text
    assert tacheck.load(tmp_path / "m.xml").check("sup{First.a}: First.x").values[0].value == 4


def test_the_query_file_goes_into_the_xml(export, tmp_path):
    (tmp_path / "m.q").write_text("== Safety ==\n/*\n * why\n */\n// expect: 2\nsup: \\\n n // all\n\n// the end\n")
    root = etree.fromstring(export("m.ta", "m.xml", text=OLD).encode())
    assert [[own.text for own in query] for query in root.iter("query")] == [
        [None, "== Safety =="],
        ["sup: n", "why\nexpect: 2\nall"],
        [None, "the end"],
    ]


def test_the_layout_leaves_nothing_on_top_of_anything_else(export):
    for template in etree.fromstring(export("train-gate", "m.xml").encode()).iter("template"):
        boxes = []
        for element in template.xpath("location | location/name | */label[@kind != 'comments']"):
            x, y, lines = int(element.get("x")), int(element.get("y")), element.text.split("\n")
            text = (x, y, x + 6 * max(map(len, lines)), y + 15 * len(lines))
            boxes.append((x - 12, y - 12, x + 12, y + 12) if element.tag == "location" else text)
        assert not any(a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for a, b in combinations(boxes, 2))
        assert not template.xpath("transition[source/@ref = target/@ref][count(nail) < 2]")


def test_a_huge_template_is_put_on_a_grid():
    names = [f"s{number}" for number in range(800)]
    edges = ", ".join(f"{name} -> s0 {{ }}" for name in names)
    loaded = load_text(f"process P() {{ state {', '.join(names)}; init s0; trans {edges}; }} system P;", {})
    root = etree.fromstring(exported(loaded, to_xml=True).model)
    assert len({(own.get("x"), own.get("y")) for own in root.iter("location")}) == 800


def test_a_model_whose_meaning_would_change_is_refused(cli, tmp_path):
    (tmp_path / "m.xta").write_text(
        "process P() { int n = INT8_MAX; state a; init a; } const int INT8_MAX = 5; process Q() { } system P;"
    )
    outcome = cli("export", "m.xta", "-o", "m.xml")
    assert outcome.code == 2 and "would mean something else" in outcome.err and not (tmp_path / "m.xml").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [("x >= 1;", "x > 1;"), ("commit b", "urgent b"), ("-> _id7 { g", "-> b { g"), ("return n", "return 0"),
     ("First < Q", "First, Q"), ("late = 1", "late = 2"), ("{1, /*", "{3, /*"), ("broadcast", ""),
     ("init a", "init b")],
)  # fmt: skip
def test_the_comparison_sees_a_small_change(old, new):
    first, same, other = (
        load_text(text, {}).system.network for text in (COMMENTED, COMMENTED, COMMENTED.replace(old, new))
    )
    assert are_same(first, same, {}) and not are_same(first, other, {})


def test_nothing_is_overwritten_unasked_and_no_input_ever(export, cli, tmp_path):
    export("m.xml", "a.xta", text=EDITED)
    (tmp_path / "b.q").write_text("E<> true")
    (tmp_path / "m.q").write_text("E<> false")
    (tmp_path / "c.q").mkdir()
    (tmp_path / "link.xml").symlink_to("m.xml")
    before = {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}
    for arguments in ("b.xta", "c.xta --force", "m.xta", "m.xml --force", "link.xml --force", "m.txt", "no/m.xta"):
        assert cli("export", "m.xml", "-o", *arguments.split()).code == 2, arguments
    assert {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()} == before
    export("m.xml", "b.xta", "--force")
    assert (tmp_path / "b.q").read_text() == (tmp_path / "a.q").read_text()


def test_an_xta_can_share_the_query_file_of_its_original(export, cli, tmp_path):
    (tmp_path / "m.q").write_text("E<>   P0.b  /* mine */")
    export("m.ta", "m.xta", text=OLD)
    (tmp_path / "n.xml").write_bytes(re.sub("(?s)<queries>.*</queries>", "", EDITED).encode("latin-1"))
    (tmp_path / "n.q").write_text("E<> R.default")  # which the .xta has to call something else
    assert cli("export", "n.xml", "-o", "n.xta", "--force").code == 2 and not (tmp_path / "n.xta").exists()
    assert [(tmp_path / name).read_text() for name in ("m.q", "n.q")] == ["E<>   P0.b  /* mine */", "E<> R.default"]


def test_a_model_for_random_runs_keeps_its_estimates(export, cli, tmp_path):
    (tmp_path / "m.q").write_text(f"{FIRST_IS_LOW}\nE[<=3; 50](max: total)")
    export("m.xta", "a.xml", "-D", "P=0.25", text=LEAK)
    export("a.xml", "b.xta")
    old, new = (
        tacheck.load(tmp_path / name, given).check_all() for name, given in (("m.xta", {"P": 0.25}), ("b.xta", {}))
    )
    assert [own.estimate for own in old] == [own.estimate for own in new] and old[0].estimate.high < 0.5
    options = '<queries><option key="--alpha" value="0.01"/><option key="--diagnostic" value="0"/>'
    (tmp_path / "a.xml").write_text((tmp_path / "a.xml").read_text().replace("<queries>", options))
    assert cli("export", "a.xml", "-o", "c.xta").err == "c.xta: warning: an .xta has no place for the option --alpha\n"


def test_no_library_is_loaded(export):
    model = 'import "./no-such-library" { int f(); }; process P() { state a; init a; trans a -> a { guard f() > 0; }; }'
    assert "no-such-library" in export("m.xta", "m.xml", text=f"{model} system P;")


def there_and_back(path, folder):
    """Each export also checks that it gives the network that it was made from."""
    loaded = load_file(str(path), {}, to_run=False)
    for step, ending in enumerate((".xta", ".xml") if path.suffix == ".xml" else (".xml", ".xta")):
        save_as_source(loaded, written := folder / f"step{step}{ending}")
        loaded = load_file(str(written), {}, to_run=False)
        yield written


@pytest.mark.parametrize("seed", range(6))
def test_generated_networks(seed, tmp_path):
    (path := tmp_path / "m.xta").write_text(spell(Network(seed).xta()))
    networks = [load_file(str(own), {}).system.network for own in (path, *there_and_back(path, tmp_path))]
    assert len({own.slots for own in networks}) == len({own.clocks for own in networks}) == 1


@pytest.mark.skipif(not CORPUS.is_dir(), reason="there is no corpus beside the checkout")
@pytest.mark.parametrize("name", ["lsc_example.xml", "dice.xml", "bridge.xml", "csma-2.xta", "channel_priorities.xml"])
def test_models_of_the_corpus_keep_their_answers(name, tmp_path):
    path = min(CORPUS.rglob(name))
    expected = answers(path, max_states=20_000)
    assert [answers(own, max_states=20_000) for own in there_and_back(path, tmp_path)] == [expected, expected]


@pytest.mark.parametrize("system", ["P", "P, Empty"])
@pytest.mark.parametrize("target", ["e.xta", "e.xml"])
def test_a_template_without_locations(cli, tmp_path, system, target):
    (tmp_path / "m.xta").write_text(f"process Empty() {{}}\nprocess P() {{ state a; init a; }}\nsystem {system};")
    loads = cli("lint", "m.xta").code
    assert cli("export", "m.xta", "-o", target).code == loads and (loads or cli("lint", target).code == 0)


def test_every_label_has_a_position(export):
    labels = list(etree.fromstring(export("bridge", "b.xml").encode()).iter("label"))
    assert "comments" in {label.get("kind") for label in labels}
    assert all(re.fullmatch(r"-?\d+", label.get(axis, "")) for label in labels for axis in "xy")
