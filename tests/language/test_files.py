"""Files as people save them give the same answers, and the same line numbers, as clean ones."""

import socket

import pytest

XTA = """// Größe, 大きさ
clock x; /* размер */
process P() {
  state a { x <= 3 }, b; init a;
  trans a -> b { guard x >= \\
    2; };
}
system P;
"""
QUERIES = "// été\nE<> P.b && \\\n  x >= 2\n\n/* \\u00e9 \\/ */\nA[] P.a\n"
XML = """<?xml version="1.0" encoding="{encoding}"?>
{doctype}
<nta><declaration>// {comment}
clock x;</declaration><template><name> P
</name><location id="id0"><name>a</name><label kind="invariant">x &lt;= 3</label></location>
<location id="id1"><name>b</name><label kind="invariant"> </label><label kind="comments">!</label></location>
<init ref="id0"/>
<transition><source ref="id0"/><target ref="id1"/><label kind="guard">x &gt;= 2 // soon</label>
<label kind="assignment"/><label kind="testcode">?</label><nail x="1" y="oops"/></transition></template>
<system>system P;</system><queries><option key="--diagnostic" value="0"/>
<query><formula>E&lt;&gt; P.b &amp;&amp; /* and */
x &gt;= 2</formula><result outcome="failure"><plot><series>0,0</series></plot></result></query>
<query><formula>// nothing</formula></query><query><formula><![CDATA[A[] P.a]]></formula></query></queries></nta>
"""
DOCTYPE = "<!DOCTYPE nta PUBLIC '-//Uppaal Team//DTD Flat System 1.1//EN' '{}'>"
SAVED = {
    "clean": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip().encode(),
    "tabs and trailing blanks": lambda text: text.replace("  ", "\t").replace("\n", " \n").encode(),
}


def xml(encoding="utf-8", doctype="", comment="é"):
    return XML.format(encoding=encoding, doctype=doctype, comment=comment)


def assert_same_answers(outcome, line):
    first, second = outcome.json["results"]
    assert (first["query"], first["verdict"], second["verdict"]) == ("E<> P.b && x >= 2", "satisfied", "not satisfied")
    assert first["trace"]["steps"][0]["moves"] == [{"process": "P", "from": "a", "to": "b", "line": line, "select": {}}]


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_line_ends_and_marks(cli, tmp_path, save):
    for name, text in (("m.xta", XTA), ("m.q", QUERIES), ("x.xml", xml())):
        (tmp_path / name).write_bytes(save(text))
    assert_same_answers(cli("check", "m.xta", "--json"), 5)
    assert_same_answers(cli("check", "x.xml", "--json"), 8)


@pytest.mark.parametrize(
    ("model", "queries"), [("M.XTA", "M.Q"), ("modèle 模型.ta", "modèle 模型.q"), ("a.b.xta", "a.b.q")]
)
def test_names_of_files(cli, tmp_path, model, queries):
    (tmp_path / model).write_text(XTA)
    (tmp_path / queries).write_text(QUERIES)
    (tmp_path / "M.XML").write_text(xml())
    assert_same_answers(cli("check", model, "--json"), 5)
    assert_same_answers(cli("check", "M.XML", "--json"), 8)


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [("ISO-8859-1", "é"), ("windows-1252", "€"), ("UTF-16", "大"), ("Shift_JIS", "大きさ"), ("KOI8-R", "размер")],
)
def test_xml_in_the_encoding_that_it_declares(cli, tmp_path, encoding, comment):
    text = xml(encoding, comment=comment)
    (tmp_path / "m.xml").write_bytes(text.encode(encoding))
    assert_same_answers(cli("check", "m.xml", "--json"), 8)
    (tmp_path / "m.xml").write_bytes(text.replace("clock x;", f"/*{comment}*/clok x;").encode(encoding))
    error = cli("check", "m.xml", "--json").json["error"]
    assert (error["line"], error["column"]) == (4, 5 + len(comment))


def test_xml_oddities(cli, tmp_path):
    text = (
        xml()
        .partition("?>")[2]
        .replace("<system>", "<lsc><name>Chart</name></lsc><instantiation>C = Chart();</instantiation><system>")
    )
    spare = '<template><name>Spare</name><location id="id0"/><init ref="id0"/></template>'
    text = text.replace("</template>", "</template>" + spare).replace("clock x;", "clock x; broadcast chan c;")
    (tmp_path / "m.xml").write_text(text.replace('kind="assignment"/>', 'kind="synchronization">c !</label>'))
    outcome = cli("check", "m.xml", "--json")
    assert_same_answers(outcome, 8)
    assert outcome.json["results"][0]["trace"]["steps"][0]["channel"] == "c"


def test_a_doctype_is_never_fetched(cli, tmp_path):
    (tmp_path / "flat.dtd").write_text("not a DTD")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for address in (f"http://127.0.0.1:{server.getsockname()[1]}/flat-1_2.dtd", "flat.dtd"):
            (tmp_path / "m.xml").write_text(xml(doctype=DOCTYPE.format(address)))
            assert_same_answers(cli("check", "m.xml", "--json"), 8)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_an_external_entity_is_never_read(cli, tmp_path):
    (tmp_path / "other.txt").write_text("private")
    (tmp_path / "m.xml").write_text(xml(doctype='<!DOCTYPE nta [<!ENTITY e SYSTEM "other.txt">]>', comment="\n&e;"))
    outcome = cli("check", "m.xml")
    assert outcome.code == 2 and "not expanded" in outcome.err and "private" not in outcome.err


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("m.xta", "\nint Größe;".encode("latin-1"), "m.xta:2:7: error: this is not UTF-8 text"),
        ("m.xta", XTA.encode("utf-16"), "save the file as UTF-8"),
        ("m.xta", b"", "there is no system line"),
        ("m.xta", b"\0\0", "unexpected character"),
        ("m.xml", b"", "not well-formed XML"),
        ("m.xml", xml().encode("latin-1"), "encoding"),
        ("m.xml", xml("no-such-encoding").encode(), "encoding"),
        ("m.xml", xml().replace("x &lt;= 3", "x <= 3").encode(), "m.xml:5:"),
        ("m.xml", b"<html/>", "not an UPPAAL model"),
        ("m.xml", xml().replace('<init ref="id0"/>', "").encode(), "has no initial location"),
        ("m.xml", xml().replace('target ref="id1"', 'target ref="id7"').encode(), "has the id 'id7'"),
    ],
)
def test_unreadable_files_name_the_cause(cli, tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    outcome = cli("check", name, "-q", "E<> true")
    assert outcome.code == 2 and message in outcome.err


def test_missing_files(cli):
    assert "no such file" in cli("check", "nothing.xta").err and "a folder" in cli("check", ".").err
    assert "nothing.q: error: cannot read it" in cli("check", "bridge", "nothing.q").err
