"""Speaks the protocol to a real `tacheck lsp`."""

import os
import random
import re
import subprocess
from contextlib import suppress

import psutil
import pytest

from support.editor import Editor, Refused
from support.fuzzing import damaged
from support.paths import TESTS

MODEL = """\
const int N = 3;  // how many *trains*
const int LAST = N - 1;
typedef int[0, LAST] id_t;
// What the gate knows
// of one track.
typedef struct { int[0, 9] count; bool busy; } track_t;
track_t tracks[id_t];
const int PACE[2] = {4, 2 * N};
chan go;
int n;
int twice(int n) {
  int sum_ = n;
  for (n : id_t) { sum_ += n; }
  return sum_ + n;
}
process Train(const id_t i) {
  clock x;
  const int WAIT = 10 * i;
  state away, near { x <= PACE[0] + WAIT };
  urgent away;
  init away;
  trans
    away -> near { guard twice(n) >= 0; sync go!; assign x = 0, tracks[i].busy = true; },
    near -> away { select k : id_t; guard tracks[k].count == 0; };
}
process Gate() {
  state open;
  init open;
  trans open -> open { sync go?; };
}
G = Gate();
system Train, G;
"""
QUERIES = """\
// Some train can come near.
E<> exists (i : id_t) Train(i).near
A[] Train(0).x <= N && n == 0
sup{Train(0).near}: Train(0).x
"""
ENDLESS = "int[0, 2000000000] a, b; process P() { state s; init s; trans s -> s { assign a = (a + 1) % 2000000000; }, s -> s { assign b = (b + 7) % 2000000000; }; } system P;"  # noqa: E501
TAIL = " process P() { state s; init s; } system P;"
CAPABILITIES = {
    "workspace": {"codeLens": {"refreshSupport": True}},
    "textDocument": {"rename": {"prepareSupport": True}, "completion": {"completionItem": {"snippetSupport": True}}},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    log = tmp_path_factory.mktemp("server") / "log"
    with log.open("w") as stream, Editor(capabilities=CAPABILITIES, log=stream) as editor:
        yield editor
        assert editor.quit() == 0
    assert "processes.Raised" not in log.read_text()


@pytest.fixture
def editor(server):
    yield server
    for uri in list(server.texts):
        server.close(uri)


@pytest.fixture
def model(editor, tmp_path):
    """Open, and never saved."""
    editor.write(uri := (tmp_path / "rail way.xta").as_uri(), MODEL)
    return uri


@pytest.fixture
def queries(editor, model):
    editor.write(uri := model.replace(".xta", ".q"), QUERIES)
    return uri


def said(editor, uri, until=lambda found: True):
    """Each diagnostic's line, from 1, its severity, the text that it underlines, and its message."""
    return [
        (
            each["range"]["start"]["line"] + 1,
            each["severity"],
            editor.covered(editor.texts[uri], each["range"]),
            each["message"],
        )
        for each in editor.diagnostics(uri, until)
    ]


# Diagnostics


def test_errors_come_and_go_as_one_types(editor, model):
    assert said(editor, model) == []
    editor.write(model, MODEL.replace("twice(n)", "twise(n)").replace("sync go?", "sync n?"))
    assert said(editor, model) == [
        (23, 1, "twise", "unknown function 'twise'; did you mean 'twice'?"),
        (29, 1, "n", "expected a channel, but 'n' has type int"),
    ]
    editor.write(model, MODEL.replace("int n;", "int n, spare;"))
    assert said(editor, model) == [(10, 2, "spare", "'spare' is never used")]
    editor.write(model, editor.texts[model])
    assert len(said(editor, model)) == 1
    editor.close(model)
    assert editor.diagnostics(model, lambda found: not found) == []


def test_syntax_errors_hide_no_others_and_bring_none(editor, model):
    text = MODEL.replace("N - 1;", "N - ;").replace("return sum_ + n;", "return sum_ n;").replace("go?", "og?")
    editor.write(model, text)
    assert [(line, underlined) for line, _, underlined, _ in said(editor, model)] == [(2, ";"), (14, "n"), (29, "og")]


def test_queries_are_checked_against_the_unsaved_model(editor, model, queries):
    assert said(editor, queries) == []
    editor.write(model, MODEL.replace("near", "close"))
    assert [each[:3] for each in said(editor, queries, bool)] == [(2, 1, "near"), (4, 1, "near")]
    editor.write(model, MODEL.replace("chan go;", "chan go"))
    editor.write(queries, QUERIES + "E<> 1 +\n")
    assert [each[:2] for each in said(editor, queries, lambda found: "syntax" in str(found))] == [(5, 1), (2, 3)]


def test_queries_follow_the_model_on_disk(editor, tmp_path):
    editor.write(uri := (tmp_path / "m.q").as_uri(), "E<> Train(0).near\nE<> spare == 0\nPr[<=5](<> Train(9).near)")
    assert "no .xta, .xml or .ta file" in said(editor, uri)[0][3]
    (tmp_path / "m.xta").write_bytes(b"\xef\xbb\xbf// caf\xe9\r\n" + MODEL.replace("\n", "\r\n").encode())
    editor.notify("workspace/didChangeWatchedFiles", changes=[{"uri": (tmp_path / "m.xta").as_uri(), "type": 1}])
    assert [each[:3] for each in said(editor, uri, lambda found: len(found) > 1)] == [
        (2, 1, "spare"),
        (3, 1, "Train(9)"),
    ]


def test_a_use_in_the_queries_on_disk_counts(editor, tmp_path):
    (tmp_path / "m.q").write_text("E<> asked == 0")
    editor.write(uri := (tmp_path / "m.xta").as_uri(), "int asked, spare;\n" + MODEL)
    assert [each[2] for each in said(editor, uri)] == ["spare"]


def test_a_model_for_random_runs(editor, tmp_path):
    text = "const double RATE = 0.5 * 3; clock x; process P() { state s { x' == RATE; 1 }; init s; } system P;"
    editor.write(uri := (tmp_path / "m.xta").as_uri(), text)
    editor.write(asked := (tmp_path / "m.q").as_uri(), "Pr[<=10](<> x > 2)\nE[<=10; 5](max: y)")
    assert [each[:3] for each in said(editor, asked)] == [(2, 1, "y")]
    assert said(editor, uri, lambda found: not found) == []
    assert "Value: 1.5" in editor.at("hover", uri, "== ‸RATE")["contents"]["value"]


XML = """\
<?xml version="1.0" encoding="iso-8859-1"?>
<nta><declaration>/* é😀 */ int n; // counts
</declaration><template><name>P</name><location id="a"><name>idle</name></location><init ref="a"/>
<transition><source ref="a"/><target ref="a"/><label kind="guard">n &lt; 1 &amp;&amp; n &gt;= 0</label></transition>
</template><system>system P;</system>
<queries><query><formula>E&lt;&gt; P.idle</formula></query></queries></nta>"""


def test_xml_and_the_queries_in_it(editor, tmp_path):
    editor.write(uri := (tmp_path / "m.xml").as_uri(), XML)
    assert said(editor, uri) == []
    editor.write(uri, XML.replace("n &gt;=", "m &gt;=").replace("int n;", "int n, j = k;"))
    assert [each[:3] for each in said(editor, uri)] == [(2, 1, "k"), (4, 1, "m")]
    editor.write(uri, XML.replace("P.idle", "P.idel"))
    assert [each[:3] for each in said(editor, uri)] == [(6, 1, "idel")]
    editor.write(uri, XML.replace("</template>", ""))
    assert "not well-formed" in said(editor, uri)[0][3]
    editor.write(uri, "<project><artifactId>someone else's XML</artifactId></project>")
    assert editor.about("codeLens", uri) == editor.published[uri]["diagnostics"] == []


def test_queries_beside_xml_reach_into_it(editor, tmp_path):
    editor.write(uri := (tmp_path / "m.xml").as_uri(), XML)
    editor.write(asked := (tmp_path / "m.q").as_uri(), "E<> P.idle && n == 0")
    found = editor.at("definition", asked, "P.‸idle")
    assert (found["uri"], found["range"]["start"]["line"], editor.covered(XML, found["range"])) == (uri, 2, "idle")
    assert "counts" in editor.at("hover", asked, "‸n ==")["contents"]["value"]
    assert labels(editor, asked, "E<> P.‸") == ["idle"]
    with pytest.raises(Refused, match="XML"):
        editor.at("rename", asked, "‸P.", newName="Q")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_positions_in_text_as_people_save_it(encoding, tmp_path):
    text = "\ufeff/* é😀 */ int a = b;\r\n// \f \u2028\r/* 日本😀 */ int c = a;\r\n" + TAIL
    with Editor(encoding=encoding) as editor:
        assert editor.capabilities["positionEncoding"] == encoding
        editor.write(uri := (tmp_path / "m.xta").as_uri(), text)
        assert [each[:3] for each in said(editor, uri)] == [(1, 1, "b")]
        edits = editor.at("rename", uri, "c = ‸a", newName="z")["changes"][uri]
        assert editor.edited(text, edits) == text.replace("int a", "int z").replace("= a", "= z")
        assert [word for word, *_ in coloured(editor, uri)][:8] == [
            "/* é😀 */", "int", "a", "// \f \u2028", "/* 日本😀 */", "int", "c", "a",
        ]  # fmt: skip


# Names


@pytest.mark.parametrize(
    ("use", "declaration"),
    [
        ("twice(‸n)", "int ‸n;"),
        ("sum_ = ‸n", "(int ‸n)"),
        ("+= n‸", "for (‸n"),
        ("sum_ + ‸n", "(int ‸n)"),
        ("const ‸id_t i", "] ‸id_t"),
        ("].‸busy", "bool ‸busy"),
        ("tracks[‸k]", "select ‸k"),
        ("-> ‸near", "away, ‸near"),
        ("urgent ‸away", "state ‸away"),
        ("= ‸Gate", "process ‸Gate"),
        ("Train, ‸G", "‸G = "),
    ],
)
def test_definition(editor, model, use, declaration):
    found = editor.at("definition", model, use)
    start = MODEL.index(declaration.replace("‸", "")) + declaration.index("‸")
    assert (found["uri"], editor.offset(MODEL, found["range"]["start"])) == (model, start)


def test_references_reach_from_the_queries_into_the_model_and_back(editor, model, queries):
    def places(uri, marked, with_declaration):
        found = editor.at("references", uri, marked, context={"includeDeclaration": with_declaration})
        return [(each["uri"], each["range"]["start"]["line"] + 1) for each in found]

    assert places(queries, "&& ‸n", True) == [(model, 10), (model, 23), (queries, 3)]
    assert places(model, "away, ‸near", False) == [(model, 23), (model, 24), (queries, 2), (queries, 4)]
    assert places(queries, "Train(‸i)", True) == [(queries, 2)] * 2
    assert len(editor.at("documentHighlight", model, "clock ‸x")) == 3


@pytest.mark.parametrize(
    ("marked", "shown"),
    [
        ("= ‸N - 1", ["const int N = 3", "Value: 3", r"how many \*trains\*"]),
        ("0, ‸LAST", ["const int LAST = N - 1", "Value: 2"]),
        ("const ‸id_t", ["typedef int[0, LAST] id_t", "Range: 0 to 2"]),
        ("twice(‸n)", ["int n", "Range: -32768 to 32767"]),
        ("<= ‸PACE", ["const int PACE[2]", "Value: {4,6}", "Indices: [0 to 1]"]),
        ("+ ‸WAIT", ["const int WAIT = 10 * i", "Value: 0 in Train(0), 10 in Train(1), 20 in Train(2)"]),
        ("tracks[‸i]", ["const id_t i", "Value: 0, 1, 2", "Range: 0 to 2"]),
        ("].‸count", ["int[0, 9] count", "Range: 0 to 9"]),
        (
            "‸track_t tracks",
            ["typedef struct { int[0, 9] count; bool busy; } track_t", "What the gate knows of one track."],
        ),
        ("guard ‸twice", ["int twice(int n)"]),
        ("-> ‸near", ["state near { x <= PACE[0] + WAIT }"]),
        ("system ‸Train", ["process Train(const id_t i)", "Runs as Train(0), Train(1), Train(2)"]),
    ],
)
def test_hover(editor, model, marked, shown):
    assert editor.at("hover", model, marked)["contents"]["value"].split("\n\n") == [
        f"```xta\n{shown[0]}\n```",
        *shown[1:],
    ]


def test_hover_in_a_model_with_errors(editor, model):
    editor.write(model, MODEL.replace("sync go?;", "sync go? guard (").replace("int n;", "int n = INT8_MAX + none;"))
    assert "Value: 2" in editor.at("hover", model, "0, ‸LAST")["contents"]["value"]
    assert "Value: 127" in editor.at("hover", model, "‸INT8_MAX")["contents"]["value"]
    assert editor.at("hover", model, "‸none") is editor.at("hover", model, "‸typedef") is None


def test_rename_respects_scopes_and_reaches_the_queries_on_disk(editor, model, tmp_path):
    (beside := tmp_path / "rail way.q").write_text(QUERIES)
    assert editor.covered(MODEL, editor.at("prepareRename", model, "twice(‸n)")) == "n"
    changes = editor.at("rename", model, "twice(‸n)", newName="total")["changes"]
    assert editor.edited(MODEL, changes[model]) == MODEL.replace("int n;", "int total;").replace("(n)", "(total)")
    assert editor.edited(QUERIES, changes[beside.as_uri()]) == QUERIES.replace("n == 0", "total == 0")
    assert beside.read_text() == QUERIES


def test_rename_from_the_queries(editor, model, queries):
    changes = editor.at("rename", queries, ").‸near", newName="close")["changes"]
    assert editor.edited(MODEL, changes[model]) == MODEL.replace("near", "close")
    assert editor.edited(QUERIES, changes[queries]) == QUERIES.replace(".near", ".close")


@pytest.mark.parametrize(
    ("marked", "new", "why"),
    [
        ("int ‸n;", "state", "reserved"),
        ("int ‸n;", "deadlock", "reserved"),
        ("int ‸n;", "2n", "not a name"),
        ("int ‸n;", "go", "declared twice"),
        ("int ‸n;", "i", "line 23 of the model: one name would hide the other"),
        ("int ‸sum_", "n", "declared twice"),
        ("select ‸k", "tracks", "clash"),
        ("clock ‸x", "near", "declared twice"),
        ("bool ‸busy", "count", "declared twice"),
        ("‸chan go", "link", "no name here"),
    ],
)
def test_rename_refuses(editor, model, queries, marked, new, why):
    with pytest.raises(Refused, match=why):
        editor.at("rename", model, marked, newName=new)


def test_rename_reaches_into_games(editor, model, queries):
    editor.write(queries, "strategy S = control: A[] n == 0\nE<> n > 0 under S\n")
    changes = editor.at("rename", model, "int ‸n;", newName="total")["changes"]
    assert sorted(len(edits) for uri, edits in changes.items() if uri.endswith(".q")) == [2]


def test_rename_refuses_where_it_might_miss_a_use(editor, model, queries):
    editor.write(queries, QUERIES + "minE(n) [<=1] : <> n == 0\n")
    with pytest.raises(Refused, match="line 5 of the queries"):
        editor.at("rename", model, "int ‸n;", newName="total")
    editor.write(model, MODEL + "progress { LAST; }")
    with pytest.raises(Refused, match="line 33 of the model"):
        editor.at("rename", model, "‸LAST", newName="END")
    editor.write(model, MODEL.replace("chan go;", "chan go"))
    with pytest.raises(Refused, match="syntax error on line 9"):
        editor.at("rename", model, "‸LAST", newName="END")


def test_outline(editor, model, queries):
    editor.write(model, text := MODEL.replace("sync go!;", "sync go!; )"))
    symbols = {symbol["name"]: symbol for symbol in editor.about("documentSymbol", model)}
    assert " ".join(symbols) == "N LAST id_t track_t tracks PACE go n twice Train Gate G"
    assert [child["name"] for child in symbols["Train"]["children"]] == ["i", "x", "WAIT", "away", "near"]
    assert [child["name"] for child in symbols["track_t"]["children"]] == ["count", "busy"]
    assert editor.covered(text, symbols["twice"]["range"]) == text[text.index("int twice") : text.index("\nprocess")]
    assert [symbol["name"] for symbol in editor.about("documentSymbol", queries)] == QUERIES.splitlines()[1:]


def coloured(editor, uri):
    legend, data = (
        editor.capabilities["semanticTokensProvider"]["legend"],
        editor.about("semanticTokens/full", uri)["data"],
    )
    line = column = 0
    for at in range(0, len(data), 5):
        down, right, length, type_, flags = data[at : at + 5]
        line, column = line + down, right + (0 if down else column)
        ends = {"start": {"line": line, "character": column}, "end": {"line": line, "character": column + length}}
        modifiers = [name for bit, name in enumerate(legend["tokenModifiers"]) if flags >> bit & 1]
        yield editor.covered(editor.texts[uri], ends), legend["tokenTypes"][type_], *modifiers


def test_colours(editor, model, queries):
    editor.write(model, "/* two\nlines */" + MODEL)
    assert {
        ("/* two", "comment"), ("lines */", "comment"), ("const", "keyword"), ("3", "number"), ("id_t", "type"),
        ("N", "variable", "declaration", "readonly"), ("N", "variable", "readonly"), ("n", "parameter"),
        ("n", "variable"), ("go", "event"), ("busy", "property"), ("twice", "function"), ("away", "enumMember"),
    } <= set(coloured(editor, model))  # fmt: skip
    assert {("E<>", "keyword"), ("sup", "keyword"), ("Train", "class"), ("near", "enumMember")} <= set(
        coloured(editor, queries)
    )


# Completion


def labels(editor, uri, text):
    """What is offered at the ‸ in a new text for the file, without what is built in."""
    editor.write(uri, text.replace("‸", ""))
    items = editor.about("completion", uri, position=editor.position(text, text.index("‸")))
    return [
        item["label"] for item in sorted(items, key=lambda item: item["sortText"]) if item.get("detail") != "built in"
    ]


@pytest.mark.parametrize(
    ("old", "new", "offered", "withheld"),
    [
        ("guard tracks[k].count == 0; };", "guard (‸", "k WAIT x i twice n forall", "sum_ away Gate Train state"),
        ("sum_ += n; }", "if (su‸", "n sum_ tracks", "twice x"),
        ("tracks[k].count == 0;", "tracks[k].‸", "count busy", "k true xor"),
        ("near -> away {", "near -> ‸\n", "away near", "x N"),
        ("init away;", "init a‸", "away near", "x"),
        ("sync go?;", "‸", "select guard sync assign", "go"),
        ("sync go?;", "guard true; ‸", "sync assign", "guard select"),
        ("int n;", "tr‸", "track_t id_t const clock process", "N tracks guard"),
        ("int n;", "track_t t = { b‸", "N", "twice"),
        ("system Train, G;", "system ‸", "G Gate Train", "N"),
    ],
)
def test_completion_in_a_model_that_does_not_parse(editor, model, old, new, offered, withheld):
    found = labels(editor, model, MODEL.replace("chan go;", "chan go").replace(old, new))
    assert set(offered.split()) <= set(found) and not set(withheld.split()) & set(found)


def test_completion_offers_nothing_in_a_comment_or_for_a_new_name(editor, model):
    assert labels(editor, model, MODEL + "// G‸") == labels(editor, model, "int N; clock ‸") == []


def test_completion_in_queries(editor, model, queries):
    assert labels(editor, queries, "E<> forall (j : id_t) Train(j).‸") == ["away", "near", "i", "x", "WAIT"]
    assert labels(editor, queries, "A[] true\nG.‸ --> true") == labels(editor, queries, "Pr[<=5](<> G.o‸") == ["open"]
    found = labels(editor, queries, "A[] forall (j : id_t) ‸")
    assert found[:3] == ["j", "G", "Train"] and "deadlock" in found and not {"Gate", "x", "E<> p"} & set(found)
    assert {"E<> p", "A[] not deadlock", "p --> q", "Pr[<=T](<> p)", "Train"} <= set(
        labels(editor, queries, "// a\nE‸")
    )
    (item,) = (item for item in editor.at("completion", queries, "E‸") if item["label"] == "E<> p")
    assert editor.edited("// a\nE", [item["textEdit"]]) == "// a\nE<> ${1:p}"
    assert labels(editor, model, MODEL + "query { E<> G.‸ }") == ["open"]


# Running a query


def press(editor, command):
    editor.request("workspace/executeCommand", command=command["command"], arguments=command["arguments"])


def verdict(editor, uri, line):
    """Runs the query on that line, from 1, by its code action."""
    here = {"line": line - 1, "character": 1}
    (action,) = editor.about("codeAction", uri, range={"start": here, "end": here}, context={"diagnostics": []})
    press(editor, action)

    def is_answered(found):
        return any(each["range"]["start"]["line"] == line - 1 and each["message"] != "running…" for each in found)

    return next((severity, message) for at, severity, _, message in said(editor, uri, is_answered) if at == line)


def test_a_verdict_is_shown_on_its_line_until_the_model_changes(editor, model, queries):
    assert [lens["command"]["title"] for lens in editor.about("codeLens", queries)] == ["Run"] * 3
    severity, message = verdict(editor, queries, 3)
    assert severity == 2 and message.startswith("not satisfied (")
    assert "away -> near" in editor.at("hover", queries, "‸A[]")["contents"]["value"]
    assert verdict(editor, queries, 4)[1].startswith("Train(0).x: 4 (attained)")
    editor.write(queries, "\n" + QUERIES.replace("x <= N", "x <= 99"))
    assert [each[:2] for each in said(editor, queries)] == [(5, 3)]
    assert "4 (attained)" in editor.about("codeLens", queries)[2]["command"]["title"]
    assert "workspace/codeLens/refresh" in editor.asked
    editor.write(model, MODEL.replace("{4,", "{5,"))
    assert said(editor, queries, lambda found: not found) == []
    assert [lens["command"]["title"] for lens in editor.about("codeLens", queries)] == ["Run"] * 3


def test_a_query_inside_xml_can_be_run(editor, tmp_path):
    editor.write(uri := (tmp_path / "m.xml").as_uri(), XML)
    assert verdict(editor, uri, 6)[1].startswith("satisfied")


def test_an_unproven_answer_says_so(editor, tmp_path):
    """With a stopwatch, a strict guard and a difference of clocks there is no proof."""
    text = """clock x, y, z; process P() { state a { z' == 0 }, b, c; init a;
        trans a -> b { guard x > 0 && x < 1 && x <= y; }, b -> c { guard z > 1 && x < 1; }; } system P;"""
    editor.write((tmp_path / "m.xta").as_uri(), text)
    editor.write(uri := (tmp_path / "m.q").as_uri(), "A[] not P.c")
    severity, message = verdict(editor, uri, 1)
    assert severity == 2 and message.startswith("unknown: ") and message.endswith("so far: satisfied with whole delays")


def test_a_search_can_be_stopped_has_a_limit_and_holds_nothing_up(tmp_path):
    with Editor("--timeout", "2") as editor:
        editor.write((tmp_path / "m.xta").as_uri(), ENDLESS)
        editor.write(uri := (tmp_path / "m.q").as_uri(), "A[] a + 1 > 0 || b == 5")
        press(editor, editor.about("codeLens", uri)[0]["command"])
        assert [each[3] for each in said(editor, uri, bool)] == ["running…"]
        assert editor.at("definition", uri, "‸a +")
        press(editor, editor.about("codeLens", uri)[0]["command"])
        assert said(editor, uri, lambda found: not found) == []
        assert re.match("unknown: .*time limit", verdict(editor, uri, 1)[1])
        press(editor, editor.about("codeLens", uri)[0]["command"])
        children = psutil.Process(editor.process.pid).children()
        editor.process.stdin.close()
        assert editor.process.wait(60) == 1 and not psutil.wait_procs(children, 60)[1]


def test_no_library_is_loaded(editor, tmp_path):
    """Loading this one leaves a file behind."""
    (tmp_path / "f.c").write_text(
        f'#include <stdio.h>\n__attribute__((constructor)) void m() {{ fopen("{tmp_path}/loaded", "w"); }}\n'
        "int f() { return 1; }"
    )
    try:
        subprocess.run(["cc", "-shared", "-fPIC", "-o", "f.so", "f.c"], cwd=tmp_path, check=True)
    except FileNotFoundError:
        pytest.skip("needs a C compiler")
    text = f'import "{tmp_path}/f.so" {{ int f(); }}; const int K = f(); process P() {{ state s; init s; }} system P;'
    editor.write(uri := (tmp_path / "m.xta").as_uri(), text)
    editor.write(asked := (tmp_path / "m.q").as_uri(), "E<> P.s")
    assert "Value" not in editor.at("hover", uri, "‸K")["contents"]["value"]
    assert "--allow-libraries" in verdict(editor, asked, 1)[1] and not (tmp_path / "loaded").exists()


# No input ends it


def use_everything(editor, uri, rng):
    """Every range must lie in its text."""
    text = editor.texts[uri]
    assert not any("given up" in each[3] for each in said(editor, uri)), text
    list(coloured(editor, uri))
    for symbol in editor.about("documentSymbol", uri) or ():
        assert symbol["name"] and editor.covered(text, symbol["selectionRange"]) in editor.covered(
            text, symbol["range"]
        )
    editor.about("codeLens", uri)
    position = editor.position(text, rng.randint(0, len(text)))
    for method in ("hover", "definition", "completion", "documentHighlight"):
        editor.about(method, uri, position=position)
    try:
        editor.about("rename", uri, position=position, newName="fresh")
    except Refused as refusal:
        assert "Traceback" not in str(refusal), text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no system line"),
        ("int a = " + "(" * 20_000 + "1" + ")" * 20_000 + ";" + TAIL, "levels of nesting"),
        ("void f() " + "{" * 3000, "expected"),
        ("int a[2000000000][2000000000];" + TAIL, "past the limit"),
        ("const int A = " + "9" * 5000 + ";" + TAIL, "32 bits"),
        ("int \0 \ud800 a;" + TAIL, "unexpected character"),
        ("/* never closed", "never closed"),
        (TAIL + " query { E<>", "never closed"),
    ],
    ids=range(8),
)
def test_odd_texts(editor, text, message):
    editor.write(uri := "untitled:Untitled-1", text)
    assert message in said(editor, uri)[0][3]
    use_everything(editor, uri, random.Random(0))


def test_a_check_that_takes_too_long_is_given_up(tmp_path):
    slow = "int f() { while (true) { } return 1; }" + "".join(f"const int A{i} = f();" for i in range(500)) + TAIL
    with Editor("--lint-timeout", "0.01") as editor:
        editor.write(uri := (tmp_path / "m.xta").as_uri(), slow)
        assert "more than 0.01 s" in said(editor, uri)[0][3] and editor.at("hover", uri, "‸A1") is None
        assert editor.quit() == 0


def test_an_edit_ends_an_endless_check_and_a_lost_process_is_replaced(editor, model):
    slow = "int f() { while (true) { } return 1; }" + "".join(f"const int A{i} = f();" for i in range(500)) + TAIL
    editor.write(model, slow)
    assert editor.at("definition", model, "= ‸f()")
    editor.write(model, MODEL)
    assert said(editor, model) == []
    children = psutil.Process(editor.process.pid).children()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
            while child.status() != psutil.STATUS_ZOMBIE or child.num_threads() > 1:
                pass
    editor.write(model, MODEL + "?")
    assert "after the system line" in said(editor, model)[0][3]


def test_malformed_messages(editor, model, tmp_path):
    for body in (
        b"{",
        b"[]",
        b"\xff",
        b"null",
        b'{"jsonrpc": "2.0"}',
        b'{"jsonrpc": "2.0", "id": {}, "method": 1}',
        b"[" * 100_000,
    ):
        editor.send_bytes(body)
    editor.notify(
        "textDocument/didChange",
        textDocument={"uri": "file:///never/opened.xta", "version": 1},
        contentChanges=[{"text": ""}],
    )
    for method, params in [
        ("no/such/method", {}),
        ("textDocument/hover", {"textDocument": 7}),
        ("textDocument/hover", {"textDocument": {"uri": model}, "position": {"line": -1, "character": 0}}),
        ("workspace/executeCommand", {"command": "tacheck.run", "arguments": [1]}),
    ]:
        with pytest.raises(Refused):
            editor.request(method, **params)
    far = {"line": 10**6, "character": 10**6}
    assert (
        editor.about("hover", model, position=far) is editor.about("hover", "file:///no/such.xta", position=far) is None
    )
    (tmp_path / "m.xta").mkdir()
    getattr(os, "mkfifo", os.mkdir)(tmp_path / "m.xml")
    editor.write(uri := (tmp_path / "m.q").as_uri(), "E<> true")
    assert "no .xta" in said(editor, uri)[0][3] and said(editor, model) == []


def test_fuzzed_edits_of_the_cases(editor, tmp_path):
    """TACHECK_EDITS=5000 makes more."""
    count = int(os.environ.get("TACHECK_EDITS", 60))
    rng, with_errors = random.Random(count), 0
    cases = sorted(path for path in TESTS.glob("cases/*/*.x[tm][al]") if path.stat().st_size < 5000)
    for _ in range(count // 4):
        case = rng.choice(cases)
        uris = {(tmp_path / path.name).as_uri(): path for path in (case, case.with_suffix(".q")) if path.exists()}
        for uri, path in uris.items():
            editor.write(uri, path.read_text(errors="replace"))
        for _ in range(4):
            text = editor.texts[uri := rng.choice([*uris, next(iter(uris))])] + "\n"
            editor.write(uri, text[: rng.randrange(len(text))] if rng.random() < 0.15 else damaged(text, rng))
            use_everything(editor, uri, rng)
            with_errors += any(each[1] == 1 for each in said(editor, uri))
        for uri in uris:
            editor.close(uri)
    assert count / 4 < with_errors < count


def test_messages_out_of_turn_get_the_codes_of_the_protocol(tmp_path):
    uri = (tmp_path / "m.xta").as_uri()

    def code_for(request):
        with pytest.raises(Refused) as refusal:
            request()
        return refusal.value.code

    with (tmp_path / "log").open("w") as log, Editor(log=log, initialize=False) as editor:
        editor.write(uri, "int dropped;")
        assert code_for(lambda: editor.about("documentSymbol", uri)) == -32002
        assert code_for(lambda: editor.request("shutdown")) == -32002
        editor.initialize()
        assert editor.about("documentSymbol", uri) is None
        assert code_for(editor.initialize) == -32600
        editor.request("shutdown")
        assert code_for(lambda: editor.about("documentSymbol", uri)) == -32600
        editor._send(method="exit")
        assert editor.process.wait(60) == 0
    assert (tmp_path / "log").read_text() == ""


def test_a_template_imports_and_has_a_long_table(tmp_path):
    uri = (tmp_path / "m.xta").as_uri()
    text = f"""process P() {{ import "lib" {{ int twice(int n); }}; const int K = 1;
    const int T[201] = {{ {"7, " * 200}K }};
    int v; state a; init a; trans a -> a {{ assign v = twice(T[v]); }}; }} system P;"""
    with Editor() as editor:
        editor.write(uri, text)
        assert editor.diagnostics(uri) == []
        for use, declaration in (("= ‸twice", "twice"), ("7, ‸K", "K")):
            found = editor.at("definition", uri, use)
            assert editor.offset(text, found["range"]["start"]) == text.index(declaration)
        (template,) = editor.about("documentSymbol", uri)
        assert [part["name"] for part in template["children"]] == ["twice", "K", "T", "v", "a"]
