"""Runs the models and commands that the manual shows, in an empty folder, and compares what they print."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def lines(text):
    """Without the figures, which differ from run to run or with the reductions."""
    bare = (re.sub(r"\([\d,]+ states?, [\d.]+ s\)|(, |\()[\d.]+ s\)", "", line).rstrip() for line in text.splitlines())
    return [line for line in bare if line and line.strip() != "..."]


def shell(command, folder):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, shell=True, cwd=folder, env=environment, text=True, check=False, **streams)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda page: page.name
)
def test_the_commands_print_what_is_shown(page, tmp_path):
    if "$ cc " in page.read_text() and not shutil.which("cc"):
        pytest.skip("it needs a C compiler")
    for language, text in blocks(page):
        if named := re.match(r"(?://|#|<!--) (\S+\.\w+)(?: -->)?\n", text):
            (tmp_path / named[1]).write_text(text)
            assert language != "python" or re.search(rf"^\$ .*{named[1]}", page.read_text(), re.MULTILINE), "never run"
        elif language == "json" and "stuck.xta" in text:
            shown = json.loads(text)
            real = json.loads(
                shell(f"tacheck check stuck.xta --json -q '{shown['results'][0]['query']}'", tmp_path).stdout
            )
            real["results"][0]["seconds"] = shown["results"][0]["seconds"]
            assert real == shown
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text * (language == "console"), re.MULTILINE):
            done = shell(command, tmp_path)
            printed = iter(lines(done.stdout))
            assert all(line in printed for line in lines(shown)), f"{command}\n{done.stdout}"
            assert done.returncode == 0 or (done.returncode == 1 and shown), f"{command}\n{done.stdout}"


def test_the_pictures_are_current(cli, tmp_path):
    assert cli("solve", "bridge", "--limit", 17, "--graph", "graph.svg", "--timeline", "timeline.svg").code == 0
    assert cli("check", "tasks", "--timeline", "schedule.svg", "--show", "running").code == 0
    for name in ("graph.svg", "timeline.svg", "schedule.svg"):
        fresh, shown = (re.findall(r">([^<>]+)</text>", (own / name).read_text()) for own in (tmp_path, ROOT / "docs"))
        assert fresh and sorted(fresh) == sorted(shown), "run `make readme`"


# What stands in for the reader's own files and machines. tests/test_sweep.py runs Dask itself.
STAND_INS = {
    "MODEL": "bridge", "[QUERIES.q]": "", "--html FILE": "--html out.html", "FILE": "out.svg",
    "protocol.xta": "bridge", "1..5000 --scheduler tcp://10.0.0.1:8786": "16..17",
}  # fmt: skip


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_in_prose_and_in_scripts_run(cli, page, tmp_path, monkeypatch):
    """One without arguments is only the name of a command."""
    commands = re.findall(r"`tacheck ([^`]*)`", prose(page))
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    for _, text in blocks(page):
        commands += re.findall(r"(?:^|run: )tacheck (.*)", text, re.MULTILINE)
        if named := re.match(r"// (\S+)\n", text):
            (tmp_path / named[1]).write_text(text)
    for command in commands:
        for placeholder, own in STAND_INS.items():
            command = command.replace(placeholder, own)
        words = shlex.split(command.partition(" > ")[0])
        outcome = cli(*words, *["--help"] * (len(words) == 1))
        assert outcome.code in (0, 1) and outcome.out + outcome.err, f"{command}\n{outcome.err}"


def test_the_editors_are_told_to_start_a_command_that_exists(cli):
    shown = dict(blocks(ROOT / "docs" / "editors.md"))
    helix = tomllib.loads(shown["toml"])["language-server"]["tacheck"]
    neovim = re.search(r"cmd = \{(.*)\}", shown["lua"])[1]
    code = re.search(r"server = \{(.*)\}", shown["js"])[1]
    assert re.findall(r'"(\w+)"', neovim) == re.findall(r'"(\w+)"', code) == [helix["command"], *helix["args"]]
    assert helix["command"] == "tacheck" and "language server" in cli(*helix["args"], "--help").out.lower()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, section in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE) if section else []
        assert not section or section in (re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings)
