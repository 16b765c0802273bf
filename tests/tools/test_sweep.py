"""Sweeps, against models whose answers follow from their constants."""

import csv
import io
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from ctypes.util import find_library
from functools import partial
from itertools import pairwise
from xml.etree import ElementTree

import lxml.html
import pexpect
import psutil
import pytest

import tacheck
from support.leak import FAILS, FIRST_IS_LOW, LEAK
from support.paths import ROOT
from support.processes import COMMAND, on_posix, until
from tacheck import Verdict
from tacheck.base import cluster
from tacheck.base.processes import Died, LocalProcesses, Raised
from tacheck.render.spreadsheet import csv_bytes
from tacheck.tools.sweeps import runner
from tacheck.tools.sweeps.bisection import Bisection
from tacheck.tools.sweeps.grid import parse_values

# P is done between times A and A + B, so it can be late if A + B > 10. With SPIN == A, its first step takes days.
TIMER = """const int A = 3, B = 4, SPIN = -1, MOST = 1000;
int[0, MOST] n;
clock now;
void work() { int i, j, k; for (i = 0; i < 30000; i++) for (j = 0; j < 30000; j++) for (k = 0; k < 30000; k++) n = (n + k) % 7; }
void start() { if (A == SPIN) work(); n = A; }
process P() {
  state first { now <= A }, second { now <= A + B }, done;
  init first;
  trans first -> second { guard now >= A; assign start(); }, second -> done { };
}
system P;
"""  # noqa: E501
IN_TIME, LATEST = "A[] P.second imply now <= 10", "sup{P.second}: now"


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    """Starting a process is most of what a small sweep costs."""
    monkeypatch.setattr(runner, "available_cores", lambda: 1)


@pytest.fixture
def timer(tmp_path):
    (tmp_path / "timer.q").write_text(f"{IN_TIME}\n{LATEST}\n")
    (path := tmp_path / "timer.xta").write_text(TIMER)
    return path


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()[:2].strip().lstrip("-").isdigit()]


def have_ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


@contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("240..243", [240, 241, 242, 243]),
        ("100..290:50", [100, 150, 200, 250]),
        (" -2 .. -1 ", [-2, -1]),
        ("2,3,5,3", [2, 3, 5]),
        ("1..3,10", [1, 2, 3, 10]),
        ("0.1..0.35:0.1", ["0.1", "0.2", "0.3"]),
        ("true,false", [True, False]),
        ("{1,2},{{3},{4}}", ["{1,2}", "{{3},{4}}"]),
        ("f(1, 2)", ["f(1, 2)"]),
        ('"a,b..c"', ['"a,b..c"']),
    ],
)
def test_values(text, values):
    assert list(parse_values("T", text)) == values


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-D A=5..1", "is empty"),
        ("-D A=1..5:0", "step"),
        ("-D A=0.1..0.5", "not a range"),
        ("-D A=0..9:0.000001", "past the limit"),
        ("-D A=1..x", "not a range"),
        ("-D A=1,,2", "missing"),
        ("-D A", "no value"),
        ("-D A=3", "nothing to sweep"),
        ("-D AA=1..3", "no global constant 'AA'"),
        ("-D A=1..3 -D B=)", "the value given for B"),
        ("-D A=1..1001 -D B=1..1000", "1,001,000 points"),
        ("-D A=-999999999999999999..999999999999999999", "past the limit"),
        ("-D A=1..999999999999,0", "past the limit"),
        ("-D A=1..3 -D B=1..3 --boundary", "whether to bisect A or B"),
        ("-D A=1..1 --boundary", "only one value"),
        ("-D A=1,2 -D B=1,2 -D MOST=8,9 --plot p.svg", "one or two constants"),
        ("-D A=1,2 --plot p.txt", "which format"),
        ("-D A=1,2 --csv timer.q", "refusing to overwrite"),
        ("-D A=1,2 --csv p.svg --plot p.svg", "same file"),
        ("-D A=1,2 --scheduler=", "not the address"),
    ],
)
def test_bad_input_is_refused_before_any_point(cli, timer, arguments, message):
    done = cli("sweep", "timer.xta", *arguments.split())
    assert (done.code, done.out) == (2, "") and message in done.err
    assert sorted(file.name for file in timer.parent.iterdir()) == ["timer.q", "timer.xta"]


def test_a_fault_of_the_model_itself_is_no_row(cli, timer):
    timer.write_text(TIMER.replace("n = A", "m = A"))
    done = cli("sweep", timer, "-D", "A=1..3")
    assert (done.code, done.out) == (2, "") and "timer.xta:5:" in done.err


def test_every_combination_in_order_and_in_each_format(cli, timer):
    done = cli("sweep", timer, "-D", "A=2..8:3", "-D", "B=6,1", "--csv", "t.csv", "--plot", "t.svg", "--html", "t.html")
    expected = [(a, b, "satisfied" if a + b <= 10 else "not satisfied", a + b) for a in (2, 5, 8) for b in (6, 1)]
    lines = [" ".join(map(str, row)) for row in expected]
    assert done.code == 0 and rows(done.out) == [*lines, "6 points"]
    with (timer.parent / "t.csv").open(newline="") as file:
        head, *cells = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert head[:4] == ["A", "B", IN_TIME, LATEST] and [tuple(row[:4]) for row in cells] == expected
    plot = (timer.parent / "t.svg").read_bytes()
    assert ElementTree.fromstring(plot).tag.endswith("svg")
    page = lxml.html.parse(timer.parent / "t.html").getroot()
    table = page.xpath("//table[@class='points']/tbody/tr")
    shown = [" ".join(cell.text_content() for cell in row).replace(" trace", "").strip() for row in table]
    assert shown == lines and b64decode(page.xpath("//img/@src")[0].partition(",")[2]) == plot
    assert [heading.text for heading in page.xpath("//section[@id='trace-1']/h2")] == [
        "Violated at time 11, with A=5, B=6"
    ]


def test_a_point_has_what_check_gives(cli):
    swept = cli("sweep", "bridge", "-D", "PACE={1,2,5,8}", "-D", "LIMIT=14,15", "--trace", "fastest", "--json")
    assert swept.code == 0 and swept.json["complete"] and swept.json["boundaries"] == []
    for point, limit in zip(swept.json["points"], (14, 15), strict=True):
        alone = cli("check", "bridge", "-D", "PACE={1,2,5,8}", "-D", f"LIMIT={limit}", "--trace", "fastest", "--json")
        assert point["constants"] == {"LIMIT": limit, "PACE": [1, 2, 5, 8]} and point["error"] is None
        assert [r | {"seconds": 0} for r in point["results"]] == [r | {"seconds": 0} for r in alone.json["results"]]


def test_a_point_that_fails_is_one_row(cli, timer):
    tacheck.load(timer).check(IN_TIME)  # so that the time limit is not spent on compiling the kernel
    done = cli("sweep", timer, "-D", "A=-1,1,2,9", "-D", "SPIN=2", "-D", "MOST=8", "-q", IN_TIME, "--timeout", "2")
    invalid, fine, slow, failing, summary = rows(done.out)
    assert invalid.startswith("-1 error") and "breaks the invariant" in invalid and fine == "1 satisfied"
    assert slow == "2 unknown the time limit of 2 s was reached" and "n would be 9" in failing
    assert summary == "4 points, 2 with an error, 1 with an unknown answer" and done.code == 2


def test_an_answer_that_is_not_proven_is_marked(cli, timer):
    timer.write_text(TIMER.replace("now >= A;", "now > A - 1 && now < A;"))
    done = cli("sweep", timer, "-D", "A=1,2", "-q", "E<> P.done", "--time", "integer", "--csv", "t.csv")
    assert rows(done.out)[:2] == ["1 not satisfied*", "2 not satisfied*"] and "* Not proven" in done.out
    assert [row["not proven"] for row in csv.DictReader(io.StringIO((timer.parent / "t.csv").read_text()))] == ["1"] * 2


def test_the_boundary_of_the_bridge(cli):
    done = cli("sweep", "bridge", "-D", "LIMIT=1..5000", "--boundary", "--jobs", 2, "--json")
    first, *others = done.json["boundaries"]
    assert (first["constant"], first["between"], first["exact"], first["dense"]) == ("LIMIT", [16, 17], True, True)
    assert [other["between"] for other in others] == [None, None] and len(done.json["points"]) <= 15 and done.code == 0


def test_a_boundary_for_each_other_value_with_the_failing_trace(cli, timer):
    pictures = "--timeline", "t.svg", "--show", "now", "--plot", "t.png"
    done = cli("sweep", timer, "-D", "B=2,7", "-D", "A=0..40", "-D", "MOST=20", "--boundary", *pictures)
    assert "B=2: Satisfied from A=0 to A=8, not satisfied from A=9 to A=20, no answer from A=21 to A=40." in done.out
    assert "B=7: Satisfied from A=0 to A=3, not satisfied from A=4 to" in done.out and "is not bisected" in done.out
    assert "The run that breaks it at B=2, A=9" in done.out and done.code == 4
    assert "B=2, A=9" in (timer.parent / "t.svg").read_text()
    assert (timer.parent / "t.png").read_bytes().startswith(b"\x89PNG")


def test_a_boundary_is_not_claimed_where_there_is_no_answer(timer):
    queries = [IN_TIME, "E<> nothing", "A[] n / (A - 6) > -100 && A < 6", "A[] n < 100"]
    found = tacheck.sweep(timer, {"A": range(201)}, queries, constants={"MOST": 12}, boundary=True).boundaries
    assert [(each.between, each.exact) for each in found] == [
        ((6, 7), False),
        (None, False),
        ((5, 7), False),
        (None, False),
    ]
    assert "None of the" in found[1].message and "No point tried between them" in found[2].message
    assert "both A=0 and A=12. From there to A=200, no point tried has an answer" in found[3].message


def test_bisection_against_looking_at_every_point():
    draw = random.Random(1)
    for _ in range(2000):
        count = draw.randint(2, 300)
        change, first = draw.randint(0, count), draw.random() < 0.5
        answers = [(index < change) == first for index in range(count)]
        start, end = sorted(draw.choices(range(count + 1), k=2))
        for index in draw.choice([(), range(start, end), range(start), draw.sample(range(count), 2)]):
            answers[index] = None
        bisection = Bisection(count, is_monotone=True)
        while wanted := bisection.wanted():
            assert not bisection.answers.keys() & wanted
            bisection.answers.update({index: answers[index] for index in wanted})
        known = [index for index, answer in enumerate(answers) if answer is not None]
        pairs = pairwise(known)
        if bisection.answered:
            assert bisection.changes == [(a, b) for a, b in pairs if answers[a] != answers[b]]
        else:
            assert len(known) <= count / 4
        assert len(bisection.answers) <= (2 + 9 if None not in answers else 30)


def test_statistical_queries_over_a_double(cli, tmp_path):
    (tmp_path / "m.xta").write_text(LEAK)
    (tmp_path / "m.q").write_text(f"{FIRST_IS_LOW}\n{FIRST_IS_LOW} >= 0.4\nsimulate [<=1] {{h}}\n{FAILS}")
    files = "--csv", "t.csv", "--html", "t.html"
    done = cli("sweep", "m.xta", "-D", "P=0.1..0.9:0.2", "--alpha", "0.01", "--boundary", *files)
    assert "Not satisfied up to P=0.3, satisfied from P=0.5. It rests on random runs." in done.out and done.code == 4
    assert "Queries 1, 2, 3 rest on random runs, with seed 0. The intervals have 99% confidence." in done.out
    assert "simulated" in done.out and "compare it with a threshold" in done.out and "dense time" not in done.out
    with (tmp_path / "t.csv").open(newline="") as file:
        head, first, *_, last = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert head[1:5] == [FIRST_IS_LOW, *(f"{FIRST_IS_LOW} [{part}]" for part in ("low", "high", "runs"))]
    for p, value, low, high, *_ in (first, last):
        assert low < p < high and f"{p}  {value:.3f} [{low:.3f},{high:.3f}]" in done.out
    page = lxml.html.parse(tmp_path / "t.html")
    assert page.xpath("//section[@id='trace-1']/h2")[0].text.startswith("A random run") and page.xpath("//img")


def test_no_cell_starts_a_formula():
    texts = ["=1+1", "+x", "-A1", "@SUM(A1)", "\t=x", " \r=x", "\uff1dx"]
    (row,) = csv.reader(io.StringIO(csv_bytes([[*texts, -3, 'a;"b"']]).decode()), quoting=csv.QUOTE_NONNUMERIC)
    assert all(cell.startswith("'") or cell.lstrip()[0] == "\ufffd" for cell in row[:-2]) and row[-2:] == [-3, 'a;"b"']


def test_python_gives_what_the_command_prints_and_text_stays_text(cli, timer):
    odd = timer.rename(timer.with_name("$_{$ &lt;.xta" if sys.platform == "win32" else "$\\frac{$ <script>.xta"))
    queries, seen = [f"-n < 1 --> {name}" for name in ("P.done", "P.first")] + [LATEST], []
    swept = tacheck.sweep(odd, {"A": "6..7"}, queries, on_point=seen.append, max_memory="1G")
    assert str(swept) + "\n" == cli("sweep", odd, "-D", "A=6..7", *(f"--query={query}" for query in queries)).out
    assert sorted(point.constants["A"] for point in seen) == [6, 7]
    assert all(isinstance(result, tacheck.Result) for result in swept.points[0].results)
    for ending in ("csv", "json", "pdf", "html"):
        swept.save(odd.with_name(f"out.{ending}"))
    assert f'"\'{queries[0]}"' in odd.with_name("out.csv").read_text()
    assert json.loads(odd.with_name("out.json").read_text())["points"][1]["results"][2]["values"][0]["value"] == 11
    assert lxml.html.parse(odd.with_name("out.html")).xpath("string(//h1)") == f"Sweep of {odd.name}"


@pytest.mark.parametrize(
    "mistake",
    [
        {"over": {"LIMIT": 3}},
        {"over": {"LIMIT": []}},
        {"over": {"LIMIT": [None]}},
        {"over": [1, 2]},
        {"over": {"LIMIT": range(10**30)}},
        {"constants": {"LIMIT": 1}},
        {"queries": "E<> true"},
        {"queries": []},
        {"jobs": 0},
        {"trace": "best"},
        {"model": None},
        {"scheduler": 8786},
    ],
)
def test_mistakes_in_python(mistake):
    with pytest.raises(tacheck.Error):
        tacheck.sweep(**{"model": "bridge", "over": {"LIMIT": [1, 2]}, **mistake})


def test_a_script_needs_no_main_guard(tmp_path):
    script = "import tacheck\nprint('once')\nprint(len(tacheck.sweep('bridge', {'LIMIT': [16, 17]}).points))"
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("once\n2\n", "")


def test_jobs_share_the_cores_and_the_memory(timer, monkeypatch):
    given = set()

    def submit(self, _, job):
        given.add((job.options.threads, job.options.max_memory))
        return ThreadPoolExecutor.submit(self, job.point)

    monkeypatch.setattr(runner, "available_cores", lambda: 8)
    monkeypatch.setattr(LocalProcesses, "submit", submit)
    for points, options, share in [
        (20, {}, (1, 100)),
        (2, {}, (4, 400)),
        (20, {"jobs": 4}, (2, 200)),
        (20, {"threads": 4}, (4, 400)),
    ]:
        given.clear()
        tacheck.sweep(timer, {"A": range(points)}, max_memory=800, **options)
        assert given == {share}


def test_a_process_that_dies_fails_only_its_own_call():
    with LocalProcesses(2) as executor:
        innocent = executor.submit(time.sleep, 0.5)
        futures = [executor.submit(call) for call in (partial(os._exit, 7), partial(int, "x"), partial(abs, -3))]
        with pytest.raises(Died, match="status 7"):
            futures[0].result()
        with pytest.raises(Raised, match="ValueError"):
            futures[1].result()
        assert (futures[2].result(), innocent.result()) == (3, None)


def test_a_library_that_ends_its_process(cli, timer):
    imports = f'import "{find_library("c") or "ucrtbase"}" {{ void _exit(int status); }};\n'
    timer.write_text(imports + TIMER.replace("work();", "_exit(7);"))
    arguments = "sweep", timer, "-D", "A=1..3", "-D", "SPIN=2", "-q", IN_TIME
    refused, done = cli(*arguments), cli(*arguments, "--allow-libraries")
    assert (refused.code, refused.out) == (2, "") and "--allow-libraries" in refused.err
    assert rows(done.out)[:3] == ["1 satisfied", "2 unknown its process ended with status 7", "3 satisfied"]
    assert done.code == 3


@on_posix
def test_a_killed_worker_costs_one_row(timer):
    before = set(psutil.Process().children())

    def kill_the_other(point):
        if point.constants["A"] == 4:  # one process has just answered that, and the other has the first point
            children = set(psutil.Process().children()) - before
            spent = {child: child.cpu_times().user + 0.3 for child in children}
            until(lambda: [child for child in children if child.cpu_times().user > spent[child]])[0].kill()

    swept = tacheck.sweep(timer, {"A": range(1, 7)}, [IN_TIME], constants={"SPIN": 1}, jobs=2, on_point=kill_the_other)
    assert [point.results[0].verdict for point in swept.points] == [Verdict.UNKNOWN, *[Verdict.SATISFIED] * 5]
    assert "killed" in swept.points[0].results[0].reason
    assert set(psutil.Process().children()) <= before


@on_posix
def test_ctrl_c_on_a_terminal_keeps_the_rows_and_leaves_no_process(timer):
    arguments = [*COMMAND[1:], "sweep", str(timer), "-D", "A=1..4", "-D", "SPIN=2", "--jobs", "2", "--csv", "t.csv"]
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "1"}
    with pexpect.spawn(COMMAND[0], arguments, cwd=timer.parent, env=environment, encoding="utf-8", timeout=60) as child:
        child.expect("3 of 4 points")
        assert {"2 ...", "4 satisfied 8"} <= set(rows(child.before))  # although it has to wait for its turn
        workers = psutil.Process(child.pid).children()
        child.sendintr()
        rest = child.read().rpartition("\x1b[J")[2]
    assert rows(rest) == ["3 satisfied 7", "4 satisfied 8"] and "Stopped after 3 points of 4" in rest
    assert child.exitstatus == 130 and workers and have_ended(workers) and "Traceback" not in rest
    assert [line[0] for line in (timer.parent / "t.csv").read_text().splitlines()[1:]] == ["1", "3", "4"]


def test_no_process_outlives_a_killed_sweep(timer):
    with started(*COMMAND, "sweep", timer, "-D", "A=1,2", "-D", "SPIN=2", "--jobs", 1, stdout=subprocess.PIPE) as sweep:
        until(lambda: "satisfied" in sweep.stdout.readline())
        (worker,) = psutil.Process(sweep.pid).children()
    until(lambda: have_ended([worker]))


with_dask = pytest.mark.skipif(sys.platform == "win32", reason="Dask's scheduler and client hang under Wine")
# Even without a dashboard, Dask serves HTTP, and by default to everyone.
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def dask(tmp_path_factory):
    """Starts `dask scheduler` or `dask worker`, in a folder without the model."""
    with ExitStack() as stack:

        def start(*arguments, folder=None):
            command, folder = (
                (sys.executable, "-m", "dask", *arguments, *LOOPBACK),
                folder or tmp_path_factory.mktemp("d"),
            )
            return stack.enter_context(started(*command, cwd=folder, stderr=subprocess.DEVNULL))

        yield start


@with_dask
def test_on_a_cluster(cli, timer, dask, tmp_path_factory, caplog):
    file = timer.with_name("scheduler.json")
    scheduler = dask("scheduler", "--port", 0, "--scheduler-file", file)
    address = json.loads(until(lambda: file.exists() and file.read_text().endswith("}") and file.read_text()))[
        "address"
    ]
    worker = partial(dask, "worker", address, "--no-nanny", "--nthreads", 1)
    over, workers, killed = {"A": range(-1, 12)}, [], []

    # It waits for workers, and loses nothing with one of them.
    def start_worker(_, text):
        assert "no workers" in text
        workers[:] = workers or [worker()]

    def kill_it(point):
        if point.constants["A"] == 5:
            killed.extend(psutil.Process(workers[0].pid).children())
            workers.pop().kill()
            workers.append(worker())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tacheck.api.sweep._Caller.notice", start_worker)
        remote = tacheck.sweep(timer, over, scheduler=address, on_point=kill_it)
    assert killed and str(remote) == str(tacheck.sweep(timer, over)) and until(lambda: have_ended(killed))

    # Random runs are the same wherever they are made.
    (leak := timer.with_name("leak.xta")).write_text(LEAK)
    (point,) = tacheck.sweep(leak, {"P": [0.25]}, [FIRST_IS_LOW], scheduler=address).points
    assert point.results[0].estimate == tacheck.load(leak, {"P": 0.25}).check(FIRST_IS_LOW).estimate

    # Results that are still on their way when the client leaves are dropped in silence.
    caplog.clear()
    for _ in range(5):
        with cluster.Cluster(address, print) as executor:
            first, *_ = [executor.submit(bytes, 2_000_000) for _ in range(8)]
            first.result()
    assert not caplog.records

    # A client that leaves takes its running point with it.
    def leave(_):
        killed[:] = psutil.Process(workers[0].pid).children()
        spent = killed[0].cpu_times().user
        until(lambda: killed[0].cpu_times().user > spent + 0.3)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tacheck.sweep(timer, {"A": [1, 2]}, constants={"SPIN": 2}, scheduler=address, on_point=leave)
    until(lambda: have_ended(killed))

    # Another version is refused, whether the worker joins late or is there already.
    workers[0].kill()
    other = tmp_path_factory.mktemp("other")
    for folder in ("tacheck", "grammars", "models"):
        shutil.copytree(ROOT / folder, other / folder)
    (other / "tacheck" / "more.py").write_text("# a change")
    stranger = worker(folder=other)
    for who in ("a worker", "the worker at tcp://127.0.0.1"):
        done = cli("sweep", timer, "-D", "A=1,2", "--scheduler", address)
        assert done.code == 2 and who in done.err and f"and this is tacheck {cluster.version()}" in done.err

    stranger.kill()
    stranger.wait()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(tacheck.Error, match="lost the connection"):
        patch.setattr("tacheck.api.sweep._Caller.notice", lambda *_: scheduler.kill())
        tacheck.sweep(timer, over, scheduler=address)


@with_dask
def test_an_unreachable_scheduler(cli, monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_ANSWER", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        done = cli("sweep", "bridge", "-D", "LIMIT=1,2", "--scheduler", address, "--json")
        assert done.code == 2 and f"cannot reach a scheduler at {address}" in done.json["error"]["message"]
        monkeypatch.setitem(sys.modules, "distributed", None)
        done = cli("sweep", "bridge", "-D", "LIMIT=1,2", "--scheduler", address)
        assert (done.code, done.out) == (2, "") and "pip install '.[cluster]'" in done.err
