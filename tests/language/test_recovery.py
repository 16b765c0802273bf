"""After a syntax error the parser goes on: each mistake is reported, and once."""

import random
import re
from pathlib import Path

import pytest

from tacheck.base.errors import Errors, UnsupportedError
from tacheck.language.loading import bundled_models, read_document

MODEL = """\
const int N = 2;
typedef int[0, N] id_t;
chan go;
int twice(int n) {
  if (n > 1) { return 0; }
  return 2 * n;
}
process P(const id_t i) {
  clock x;
  state a, b { x <= 3 };
  commit a;
  init a;
  trans
    a -> b { guard x >= 1; sync go!; assign x = 0; },
    b -> a { guard twice(i) == 2; },
    b -> b { select j : id_t; sync go?; };
}
system P;
"""


def errors_of(text, name="m.xta"):
    try:
        read_document(text.encode(), name)
    except Errors as found:
        return found.errors
    return ()


MISTAKES = {
    1: ("N = 2", "N = ", "expected an expression, found ';'"),
    3: ("chan go;", "chan go", "expected ';'"),
    5: ("(n > 1)", "(n > 1", "expected ')'"),
    8: ("process P", "process @P", "unexpected character '@'"),
    10: ("x <= 3", "x <= <= 3", "expected an expression"),
    12: ("init a", "inti a", "did you mean 'init'?"),
    14: ("; sync go!; assign x = 0; },", " &&", "expected an expression, found the end of the line"),
    16: ("sync go?", "synch go?", "did you mean 'sync'?"),
}


@pytest.mark.parametrize("lines", [*([line] for line in MISTAKES), [1, 3], [14, 16], list(MISTAKES)], ids=str)
def test_each_mistake_is_reported_once(lines):
    text = MODEL
    for line in lines:
        text = text.replace(*MISTAKES[line][:2])
    errors = errors_of(text)
    assert [error.line for error in errors] == lines
    assert all(MISTAKES[error.line][2] in error.message for error in errors), errors


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("  return 2 * n;\n}", "  return 2 * n;", 6),
        ("{ return 0; }", "return 0; }", 6),
        ("process P", "proces P", 8),
        ("sync go?; };\n}", "sync go?; };", 17),
        ("  state a", "  /* state a", 10),
        ("  state a", "  a", 10),
        ("system P;", "system P; int late;", 18),
    ],
)
def test_a_mistake_that_changes_the_structure_brings_no_others(old, new, line):
    assert [error.line for error in errors_of(MODEL.replace(old, new))] == [line]


def test_a_keyword_is_suggested_only_where_it_would_fit(cli):
    assert "did you mean" not in errors_of(MODEL.replace("state a, b", "state a, Gate b"))[0].message
    assert "did you mean" not in cli("lint", "train-gate", "-q", "E<> Gate.").err


def test_what_comes_before_an_unsupported_word_is_still_reported():
    first, second = errors_of(MODEL.replace("N = 2", "N =").replace("chan go;", "dynamic Child();"))
    assert (first.line, second.line, type(second)) == (1, 3, UnsupportedError)


def test_every_label_of_an_xml_model_and_every_declaration_in_one():
    text = """<nta><declaration>int a = ;
    int b;
    int c[2;</declaration><template><name>P</name><location id="a"/><init ref="a"/>
    <transition><source ref="a"/><target ref="a"/><label kind="guard">b &lt;</label>
    <label kind="assignment">b = = 1</label></transition></template><system>system P</system></nta>"""
    assert [(error.line, error.column) for error in errors_of(text, "m.xml")] == [
        (1, 27), (3, 12), (4, 77), (5, 34), (5, 85),
    ]  # fmt: skip


def test_every_command_lists_them(cli, tmp_path):
    (tmp_path / "m.xta").write_text(MODEL.replace("N = 2", "N =").replace("sync go?", "synch go?"))
    for command in (["lint"], ["check", "-q", "E<> true"], ["simulate", "--steps", "1"]):
        outcome = cli(*command, "m.xta")
        assert outcome.code == 2 and re.findall(r"m\.xta:(\d+):", outcome.err) == ["1", "16"]


def test_one_slip_at_random_is_nearly_always_one_error():
    rng, counts = random.Random(1), []
    texts = [Path(file).read_text() for file in bundled_models().values()]
    while len(counts) < 50:
        text = rng.choice(texts)
        words = [found for found in re.finditer(r"//.*|(\w+|->|[<>=!]=|&&|\S)", text) if found[1]]
        slip, other = rng.choice(words), rng.choice(words)[0]
        end = rng.choice([slip.end(), slip.end(), slip.start(), text.index("\n", slip.start())])
        if errors := errors_of(text[: slip.start()] + rng.choice(["", f"{other} "]) + text[end:]):
            counts.append(len(errors))
    assert counts.count(1) >= 49, counts


@pytest.mark.parametrize(
    "text", ["} ; " * 3000, "int a = " + "(" * 5000, "int a = " + "- " * 5000 + "] ;", "é" * 5000], ids=len
)
def test_rubbish_gets_a_bounded_list(text):
    assert 1 <= len(errors_of(text)) <= 100
