"""No output of an earlier run is left to pass for this one's, and nothing else is removed."""

from xml.etree import ElementTree

import pytest

MODEL = "const int K = 1; process P() { state a, b; init a; trans a -> b { guard K > 0; }; } system P;"
QUERIES = "E<> P.b\nA[] P.a"
PICTURES = "--svg s.svg --timeline t.svg --html r.html"


@pytest.fixture
def files(tmp_path):
    (tmp_path / "m.xta").write_text(MODEL)
    (tmp_path / "m.q").write_text(QUERIES)
    return lambda: {file.name for file in tmp_path.iterdir()} - {"m.xta", "m.q"}


@pytest.mark.parametrize(
    "command",
    [
        f"check m.xta {PICTURES}",
        "check m.xta -q Pr[<=1](<>P.a) -q Pr[<=2](<>P.a) --csv d.csv",
        "audit m.xta --html r.html",
        f"sweep m.xta -D K=0..1 --jobs 1 --csv d.csv {PICTURES}",
        f"simulate m.xta --steps 1 {PICTURES}",
        "graph m.xta -o g.dot",
        "draw m.xta -o g.dot",
    ],
)
def test_a_model_that_does_not_load_leaves_no_output(cli, tmp_path, files, command):
    assert cli(*command.split()).code in (0, 1) and files()
    (tmp_path / "m.xta").write_text("int")
    assert cli(*command.split()).code == 2 and not files()


def test_a_run_with_less_to_draw_leaves_less(cli, tmp_path, files):
    (tmp_path / "t-7.svg").write_text("the user's own")
    cli("check", "m.xta", "--timeline", "t.svg")
    assert files() == {"t-1.svg", "t-2.svg", "t-7.svg"}
    cli("check", "m.xta", "--timeline", "t.svg", "-q", "E<> P.b")
    assert files() == {"t.svg", "t-7.svg"}
    cli("check", "m.xta", "--timeline", "t.svg", "-D", "K=0")
    assert files() == {"t-7.svg"}


def test_a_puzzle_without_a_plan_leaves_no_picture(cli, files):
    assert cli("solve", "zombies", "--timeline", "t.svg").code == 0 and files()
    assert cli("solve", "zombies", "--boat", 1, "--timeline", "t.svg").code == 1 and not files()


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("absent.xta", "no such file"),
        ("m.xta -D N=1", "no global constant"),
        ("m.xta absent.q", "absent.q"),
        ("m.xta --timeout soon", "soon"),
        ("m.xta --tmeout 3", "--tmeout"),
        ("m.xta --svg s.jpg", "s.jpg"),
    ],
)
def test_junit_has_one_error_if_no_query_is_reached(cli, tmp_path, files, mistake, cause):
    assert cli("check", "m.xta", "-q", "E<> P.b", "--junit", "r.xml").code == 0
    assert cli("check", *mistake.split(), "--junit", "r.xml").code == 2
    root = ElementTree.parse(tmp_path / "r.xml").getroot()
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["1", "0", "1"]
    assert cause in root.find("testsuite/testcase/error").get("message")


@pytest.mark.parametrize(
    "command",
    [
        "check kept.txt --junit kept.txt",
        "check kept.txt --html kept.txt --timeout soon",
        "check absent.xta kept.txt --csv kept.txt",
        "check --html kept.txt",
        "check m.xta --html kept.txt --help",
        "simulate absent.xta --load kept.txt --html kept.txt",
        "graph m.xta -o kept.txt",
    ],
)
def test_inputs_and_files_that_would_not_be_written_are_kept(cli, tmp_path, files, command):
    (tmp_path / "kept.txt").write_text("mine")
    cli(*command.split())
    assert (tmp_path / "kept.txt").read_text() == "mine"
