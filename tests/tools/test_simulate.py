"""`tacheck simulate`: on a terminal, through a pipe, and at random."""

import io
import json
import os
import re
import sys
from fractions import Fraction
from xml.etree import ElementTree

import pexpect
import psutil
import pytest

from support.processes import until

MODELS = {
    "door.xta": """
        chan knock;
        bool locked = true;
        process Door() {
          clock x;
          state shut, open { x <= 5 }, broken;
          init shut;
          trans shut -> open { sync knock?; assign x = 0; },
                shut -> broken { guard !locked; },
                open -> shut { guard x >= 2; };
        }
        process Guest() { state out; init out; trans out -> out { sync knock!; }; }
        system Door, Guest;""",
    "counter.xta": """
        int[0,2] n;
        process P() { clock x; state s; init s; trans s -> s { guard x >= 3; assign n++, x = 0; }; }
        system P;""",
    "stuck.xta": """
        process P() { clock x; state a, b { x <= 2 }, c; init a;
                      trans a -> b { assign x = 0; }, b -> c { guard x >= 3; }; }
        system P;""",
    "hurry.xta": """
        process P() { clock x, y; state s { y < 1 }; init s; trans s -> s { guard x > 0; assign x = 0; }; }
        system P;""",
}


@pytest.fixture(autouse=True)
def models(tmp_path):
    for name, text in MODELS.items():
        (tmp_path / name).write_text(text)


@pytest.fixture
def typed(cli, monkeypatch):
    def call(model, commands, *options):
        monkeypatch.setattr(sys, "stdin", io.StringIO(commands.replace("; ", "\n")))
        return cli("simulate", model, *options)

    return call


@pytest.fixture
def terminal(tmp_path):
    if sys.platform == "win32":
        pytest.skip("pexpect needs a POSIX terminal")
    children = []

    def start(*arguments, program=("-m", "tacheck")):
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "1", "PYTHONUTF8": "1"}
        command = [*program, "simulate", *arguments]
        child = pexpect.spawn(sys.executable, command, cwd=tmp_path, env=environment, encoding="utf-8", timeout=20)
        children.append(child)
        prompt(child)
        return child

    yield start
    for child in children:
        child.close(force=True)


def prompt(child):
    child.expect(r"\n(\x1b\[\?\d+h)*> ")


def answer(child, command):
    child.sendline(command)
    prompt(child)
    return child.before


def exit_code(child):
    child.expect(pexpect.EOF)
    return child.wait()


def delays(outcome):
    return [step["delay"] for step in outcome.json["trace"]["steps"]]


def test_a_dialogue_on_a_terminal(terminal):
    child = terminal("door.xta")
    assert "1  after ≥ 0  Guest: out -> out, Door: shut -> open  on knock" in child.before
    assert "shut -> broken (line 9): the guard !locked is false" in answer(child, "why")
    assert "1  after [2, 5]  Door: open -> shut" in answer(child, "1")
    assert "after [0, 3/2]" in answer(child, "wait 7/2")
    assert "Door.open has the invariant x <= 5" in answer(child, "wait 2")
    assert "time 9/2: Door.shut" in answer(child, "1 1")
    assert "time 7/2: Door.open" in answer(child, "undo")
    assert "(wait 7/2)" in answer(child, "trace")
    assert "undo [COUNT]" in answer(child, "help")
    child.sendline("quit")
    assert exit_code(child) == 0


def test_end_of_input_on_a_terminal(terminal):
    """As on a busy machine, the key comes before `input` has begun, if the prompt does."""
    slow = "import builtins as b, time, tacheck.apps.cli; b.input = lambda *a, ask=input: time.sleep(0.2) or ask(*a)"
    child = terminal("door.xta", "--json", program=("-c", f"{slow}; tacheck.apps.cli.main()"))
    answer(child, "1 4")
    child.sendeof()
    assert exit_code(child) == 0 and '"delay": 4' in child.before


def test_interrupt_on_a_terminal(terminal):
    child = terminal("door.xta")
    # Python's line editing only notices a signal that comes while it waits.
    until(lambda: psutil.Process(child.pid).status() == psutil.STATUS_SLEEPING)
    child.sendintr()
    assert exit_code(child) == 130 and "Traceback" not in child.before


def test_waits_become_part_of_the_next_step(typed):
    outcome = typed("door.xta", "w 1; wait 0.5; 1; 1; wait 0; 1 3; wait 4", "--json")
    assert delays(outcome) == ["3/2", 2, 3, 4]
    assert outcome.json["trace"]["steps"][-1]["moves"] == []
    assert "> wait 0.5" in outcome.err


def test_undo_goes_back_as_far_as_the_start(typed):
    assert delays(typed("door.xta", "1 1; 1 3; 1; undo 2; q; 1", "--json")) == [1]
    assert delays(typed("door.xta", "1 1; random 5; undo 99; 1 2", "--json")) == [2]


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("2", "there is no move 2"),
        ("0", "there is no move 0"),
        ("1 1", "needs a delay of [2, 5], not 1"),
        ("1 2 3", "NUMBER [DELAY]"),
        ("1 -3", "not a delay"),
        ("wait 1/0", "not a delay"),
        ("wait 1e999999999", "not a delay"),
        ("wait", "wait DELAY"),
        ("wiat 1", "did you mean 'wait'?"),
        ("undo 0", "above 0"),
        ("why Dor", "did you mean 'Door'?"),
        ("²", "no command"),
    ],
)
def test_a_bad_command_changes_nothing(typed, command, says):
    outcome = typed("door.xta", f"1; {command}; 1 5", "--json")
    assert says in outcome.err
    assert delays(outcome) == [0, 5]


def test_why_can_be_asked_of_one_process(typed):
    said = typed("door.xta", "1; why Door; why Guest").out
    assert "> why Door\nNo edge is blocked." in said
    assert "Guest out -> out (line 12): no other process is ready to receive on knock" in said


def test_select_values_tell_moves_apart(typed):
    assert "Boat: near -> far (h = 1, z = 1)" in typed("zombies", "").out


def test_a_long_list_of_moves_is_cut_until_it_is_asked_for(typed):
    first, second = typed("fischer", "show", "-D", "N=35").out.split("> show")
    assert "5 more moves" in first and "P(35): idle" not in first
    assert "P(35): idle" in second


def test_a_failure_by_hand_can_be_undone(typed):
    failed = typed("counter.xta", "1; 1; 1; wait 1")
    assert failed.code == 4 and "fails on line 3" in failed.out
    assert "n would be 3" in failed.err and "cannot go on" in failed.err
    assert typed("counter.xta", "1; 1; 1; undo").code == 0


def test_a_random_run_is_repeatable(cli):
    first, again, other = (cli("simulate", "train-gate", "--steps", 30, "--seed", seed).out for seed in (1, 1, 2))
    assert first == again != other


def test_a_random_run_uses_the_whole_window_and_no_more(cli):
    outcome = cli("simulate", "door.xta", "--steps", 200, "--json")
    assert len(delays(outcome)) == 200
    assert set(delays(outcome)[1::2]) == {2, 3, 4, 5}


def test_a_random_run_takes_fractions_where_it_must(cli):
    taken = list(map(Fraction, delays(cli("simulate", "hurry.xta", "--steps", 12, "--json"))))
    assert len(taken) == 12 and min(taken) > 0 and sum(taken) < 1


def test_a_deadlock_stops_the_run_and_is_explained(cli, typed):
    outcome = cli("simulate", "stuck.xta", "--steps", 9, "--json")
    assert (outcome.code, len(delays(outcome)), outcome.json["explanations"][0]["kind"]) == (0, 1, "time stopped")
    for text in (cli("simulate", "stuck.xta", "--steps", 9).out, typed("stuck.xta", "1").out):
        assert "Deadlock" in text and "x >= 3" in text and "the invariant x <= 2" in text


def test_a_failure_ends_a_random_run(cli):
    outcome = cli("simulate", "counter.xta", "--steps", 9, "--json")
    assert (outcome.code, outcome.json["error"]["kind"], outcome.json["error"]["line"]) == (4, "runtime", 3)
    assert outcome.json["trace"]["steps"][-1]["state"]["variables"] == {"n": 2}
    outcome = cli("simulate", "counter.xta", "--steps", 9)
    assert outcome.code == 4 and "n = 2" in outcome.out and "n would be 3" in outcome.err
    assert cli("simulate", "counter.xta", "--steps", 2).code == 0


def test_pictures(cli, typed, tmp_path):
    assert cli("simulate", "door.xta", "--steps", 4, "--svg", "a.svg").code == 0
    assert typed("door.xta", "1; 1 7/2", "--timeline", "b.svg").code == 0
    for name, title in (("a.svg", "A run of 4 steps"), ("b.svg", "A run of 2 steps, to time 7/2")):
        assert title in "".join(ElementTree.parse(tmp_path / name).getroot().itertext())


@pytest.fixture
def saved(cli, tmp_path):
    def call(*command):
        done = cli(*command, "--json")
        (tmp_path / "run.json").write_text(done.out)
        return done.json

    return call


@pytest.mark.parametrize("model", ["door.xta", "hurry.xta", "stuck.xta", "train-gate", "zombies"])
def test_a_loaded_run_is_the_saved_one_and_goes_on(cli, saved, model):
    trace = saved("simulate", model, "--steps", 12, "--seed", 3)["trace"]
    longer = cli("simulate", model, "--load", "run.json", "--steps", 2, "--json").json["trace"]
    assert longer["steps"][: len(trace["steps"])] == trace["steps"]
    assert len(longer["steps"]) == (1 if model == "stuck.xta" else 14)


def test_loading_keeps_select_values_that_change_nothing(cli, saved, tmp_path):
    edge = "s -> s { select i : int[0,9], j : int[-1,1]; }"
    (tmp_path / "m.xta").write_text(f"process P() {{ state s; init s; trans {edge}; }} system P;")
    trace = saved("simulate", "m.xta", "--steps", 8, "--seed", 1)["trace"]
    chosen = [step["moves"][0]["select"] for step in trace["steps"]]
    assert len({(each["i"], each["j"]) for each in chosen}) > 3
    assert cli("simulate", "m.xta", "--load", "run.json", "--steps", 0, "--json").json["trace"] == trace
    text = cli("simulate", "m.xta", "--load", "run.json", "--steps", 0).out
    assert re.findall(r"P: s \(i = (.*), j = (.*)\)", text) == [(str(each["i"]), str(each["j"])) for each in chosen]


def test_loading_tells_select_values_apart_by_the_state(typed, saved, tmp_path):
    edge = "s -> s { select i : int[0,9]; assign n = i; }"
    (tmp_path / "m.xta").write_text(f"int n; process P() {{ state s; init s; trans {edge}; }} system P;")
    document = saved("check", "m.xta", "-q", "E<> n == 7", "-q", "A[] true", "-q", "E<> n == 4")
    del document["constants"]  # as in files from before there were any
    assert document["results"][2]["trace"]["steps"][0]["moves"][0].pop("select") == {"i": 4}
    (tmp_path / "run.json").write_text(json.dumps(document))
    done = typed("m.xta", "undo", "--load", "run.json", "--result", 3)
    assert done.code == 0 and done.out.index("time 0: P.s, n = 4") < done.out.index("time 0: P.s, n = 0")
    assert "among 1 (E<> n == 7), 3 (E<> n == 4)" in typed("m.xta", "", "--load", "run.json").err
    assert "no trace for result 2" in typed("m.xta", "", "--load", "run.json", "--result", 2).err


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("x >= 3", "x >= 4", "at step 1, P: s -> s needs a delay of ≥ 4, not 3"),
        ("x >= 3", "n < 1", "at step 2, it cannot take P: s -> s: on line 3, the guard n < 1 is false"),
        ("state s;", "state s { x <= 2 };", "at step 1, a delay of 3 is too long"),
        ("n++", "n = 2", "at step 1, n is 2 in the model, but 1 in the trace"),
        ("clock x;", "clock x, y;", "at the start, the trace has no clock P.y"),
    ],
)
def test_a_trace_that_does_not_fit(cli, saved, tmp_path, old, new, words):
    saved("check", "counter.xta", "-q", "E<> n == 2", "--trace", "fastest")
    (tmp_path / "other.xta").write_text(MODELS["counter.xta"].replace(old, new))
    done = cli("simulate", "other.xta", "--load", "run.json", "--steps", 0)
    assert done.code == 2 and words in done.err and not done.out


def test_a_trace_made_with_other_constants_says_so(cli, saved):
    assert saved("simulate", "bridge", "-D", "PACE={1,1,1,1}", "--steps", 0)["constants"] == {"PACE": [1, 1, 1, 1]}
    done = cli("simulate", "bridge", "--load", "run.json", "--steps", 0, "--json")
    assert done.code == 0 and "made with -D 'PACE={1,1,1,1}'" in done.json["warnings"][0]["message"]
    done = cli("simulate", "bridge", "-D", "N=2", "-D", "PACE={1,2}", "--load", "run.json", "--steps", 0)
    assert done.code == 2 and "the model has no process Walker(2); it was made with -D 'PACE={1,1,1,1}'" in done.err


def test_a_damaged_file_is_an_error_and_never_a_crash(cli, saved, tmp_path):
    text = json.dumps(saved("simulate", "door.xta", "--steps", 1))
    junk = ["null", '"1/0"', "-1", "[[]]", "1.5"]
    values = [found.span() for found in re.finditer(r'(?<=: )("[^"]*"|\w+|\{[^{}]*\}|\[[^][]*\])', text)]
    damaged = [text[:start] + junk[index % 5] + text[end:] for index, (start, end) in enumerate(values)]
    codes = []
    for content in ["", "[]", "[" * 100_000, text[:-9], *damaged]:
        (tmp_path / "run.json").write_text(content)
        codes.append(cli("simulate", "door.xta", "--load", "run.json", "--steps", 0).code)
    assert codes[:4] == [2] * 4 and set(codes) == {0, 2}
    assert "cannot read it" in cli("simulate", "door.xta", "--load", "missing.json").err


def test_a_random_run_cannot_be_continued(cli, tmp_path):
    (tmp_path / "run.json").write_text(cli("check", "dawdlers", "-q", "Pr[<=1](<> false) >= 0.9", "--json").out)
    refused = cli("simulate", "dawdlers", "--load", "run.json")
    assert refused.code == 2 and "statistical query" in refused.err
