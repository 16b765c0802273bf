"""What the cache saves a second run, and that it stays within its bounds."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import tacheck
from tacheck.base import cache
from tacheck.native.jit import llvm

XTA = """const int TABLE[3] = {1, 2, LAST}; int n, total;
process P(const int own[2]) { state a; init a;
    trans a -> a { guard n < 3; assign total += TABLE[n] * own[n % 2], n++; }; }
const int ONES[2] = {1, 1}; const int TENS[2] = {10, 20}; A = P(ONES); B = P(TENS); system A, B;"""
XML = """<nta><declaration>int n;</declaration><template><name>P</name><location id="a"/><init ref="a"/>
<transition><source ref="a"/><target ref="a"/><label kind="assignment">n = LAST</label></transition>
</template><system>system P;</system></nta>"""
SCRIPT = """
import sys, tacheck
result = tacheck.loads(sys.argv[1]).check(sys.argv[2])
print(result.values[0].value, *(name for name in ("lark", "llvmlite.binding") if name in sys.modules))"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "_room", 0)
    return tmp_path / "tacheck"


@pytest.mark.skipif(not llvm._LOADS_ITSELF, reason="here LLVM loads the code")
@pytest.mark.parametrize(("text", "query", "answers"), [(XTA, "sup: total", (80, 90)), (XML, "sup: n", (3, 4))])
def test_a_second_run_neither_parses_nor_compiles_but_one_after_an_edit_does(text, query, answers):
    def run(last):
        command = [sys.executable, "-c", SCRIPT, text.replace("LAST", last), query]
        return subprocess.check_output(command, text=True).strip()

    first, edited = answers
    expected = [f"{first} lark llvmlite.binding", str(first), f"{edited} lark llvmlite.binding", str(first)]
    assert list(map(run, "3343")) == expected


def test_a_mistake_in_a_cached_text_has_the_place_of_this_copy(tmp_path):
    for name in ("one.xta", "two.xta"):
        (tmp_path / name).write_text("int n;\nint m = k;\nprocess P() { state a; init a; } system P;")
        with pytest.raises(tacheck.InvalidError, match=f"{name}:2:9"):
            tacheck.load(tmp_path / name)


def test_the_entry_that_was_used_longest_ago_goes_first(folder, monkeypatch):
    for number in range(16):
        cache.write_cached(f"old{number}", b"x")
        os.utime(folder / f"old{number}", (number, number))
    assert cache.read_cached("old0") == b"x"
    monkeypatch.setattr(cache, "MOST_ENTRIES", 16)
    monkeypatch.setattr(cache, "_room", 0)
    cache.write_cached("new", b"y")
    assert set(os.listdir(folder)) == {"new", "old0", *(f"old{number}" for number in range(3, 16))}


def test_many_models_do_not_push_out_a_kernel(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 16)
    for name in ("states-old-O2", "states-new-O2", *(f"module-{number}-O0" for number in range(40))):
        cache.write_cached(name, b"x")
        if name == "states-old-O2":
            os.utime(folder / name, (0, 0))
    assert [name for name in os.listdir(folder) if name.startswith("states")] == ["states-new-O2"]


@pytest.mark.parametrize("size", [1, 900])
def test_it_never_outgrows_its_limits(folder, monkeypatch, size):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 40)
    monkeypatch.setattr(cache, "MOST_BYTES", 16_000)
    for number in range(100):
        cache.write_cached(str(number), bytes(size))
        sizes = [file.stat().st_size for file in folder.iterdir()]
        assert len(sizes) <= 40 and sum(sizes) <= 16_000 and cache.read_cached(str(number)) == bytes(size)


def test_a_huge_entry_does_not_displace_the_others(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 16_000)
    cache.write_cached("small", b"x")
    cache.write_cached("huge", bytes(15_990))
    assert (cache.read_cached("small"), cache.read_cached("huge")) == (b"x", None)


def test_a_reader_gets_all_of_an_entry_or_nothing_while_others_write_and_evict(monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 8)

    def churn(writer):
        found = set()
        for number in range(100):
            cache.write_cached(str(number % 10), bytes([writer]) * (20_000 + writer))
            found.add(cache.read_cached(str(number % 10)))
        return found

    found = set().union(*ThreadPoolExecutor(4).map(churn, range(4))) - {None}
    assert found and found <= {bytes([writer]) * (20_000 + writer) for writer in range(4)}


def test_a_folder_that_cannot_be_changed_is_still_read(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    cache.write_cached("kept", b"x")
    for name in ("os.utime", "os.unlink", "pathlib.Path.write_bytes"):
        monkeypatch.setattr(name, refuse)
    cache.write_cached("new", b"y")
    assert (cache.read_cached("kept"), cache.read_cached("new")) == (b"x", None)


def test_what_a_wheel_brings_is_found(tmp_path, monkeypatch):
    cache.write_cached("states-1", b"code")
    monkeypatch.setattr(cache, "PREBUILT", (tmp_path / "tacheck").rename(tmp_path / "prebuilt"))
    assert (cache.read_cached("states-1"), cache.read_cached("states-2")) == (b"code", None)


def test_warming_leaves_a_first_run_only_the_model_to_compile(tmp_path):
    def entries_after(*command):
        settings = os.environ | {"TACHECK_OPTIMISE": "0"}
        subprocess.run([sys.executable, "-m", *command], env=settings, check=True, capture_output=True)
        return {entry.name for entry in (tmp_path / "tacheck").iterdir()}

    warm = entries_after("tacheck.apps.warm")
    assert {name.partition("-")[0] for name in entries_after("tacheck", "check", "bridge") - warm} == {"text", "module"}
