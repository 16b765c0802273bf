"""How code is compiled, cached, loaded, and replaced by better code."""

import ctypes
import errno
import threading

import llvmlite.binding
import pytest

from support.boxes import Box
from tacheck.base.errors import UnsupportedError
from tacheck.native.jit import llvm
from tacheck.native.jit.lower import lower
from tacheck.native.jit.tiers import Kernel, Tiered, finish_caching

IR = "define i64 @seven() { ret i64 7 }"


def divide(box: Box, by: int) -> int:
    return 10 % by


@pytest.fixture
def builds(monkeypatch):
    """For each module that is compiled, whether it is optimised."""
    noted, compile_object = [], llvm.compile_object

    def note(ir, *, optimise):
        noted.append(optimise)
        return compile_object(ir, optimise=optimise)

    monkeypatch.setattr(llvm, "compile_object", note)
    return noted


def run_long(code):
    code.ran_for(1000)
    finish_caching()
    return code


@pytest.mark.parametrize(("switch", "expected"), [("", [False, True]), ("0", [False]), ("1", [True])])
@pytest.mark.parametrize("make", [lambda: Tiered.of(IR), lambda: Kernel("test", [divide], [])])
def test_a_switch_forces_a_tier(make, switch, expected, builds, monkeypatch):
    monkeypatch.setenv("TACHECK_OPTIMISE", switch)
    assert run_long(make()).version == len(expected) and builds == expected


def test_a_cached_optimised_kernel_is_used_unless_that_is_switched_off(builds, monkeypatch):
    Kernel("test", [divide], [], optimised=True)
    Kernel("test", [divide], [])
    assert builds == [True]
    monkeypatch.setenv("TACHECK_OPTIMISE", "0")
    Kernel("test", [divide], [])
    assert builds == [True, False]


def test_ir_is_dumped_even_if_the_kernel_is_cached(monkeypatch, tmp_path):
    Kernel("test", [divide], [])
    monkeypatch.setenv("TACHECK_DUMP_IR", str(tmp_path / "new"))
    Kernel("test", [divide], [])
    Tiered.of(IR)
    assert [file.read_text() for file in sorted(tmp_path.glob("new/*.ll"))] == [IR, lower([divide])]


def raises(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (llvm, "compile_object", MemoryError),
        (llvm, "load", RuntimeError),
        (threading.Thread, "start", RuntimeError),
        (threading.Thread, "start", MemoryError),
    ],
)
def test_if_optimising_fails_the_first_code_goes_on(owner, name, error, monkeypatch, capfd, new_box):
    kernel = Kernel("test", [divide], [])
    monkeypatch.setattr(owner, name, raises(error))
    assert run_long(kernel).version == 1 and kernel[divide](new_box(), 4) == 2
    assert capfd.readouterr() == ("", "")


@pytest.fixture(params={llvm._LOADS_ITSELF, False}, ids=lambda itself: "own loader" if itself else "LLVM's loader")
def each_loader(request, monkeypatch):
    monkeypatch.setattr(llvm, "_LOADS_ITSELF", request.param)


LINKED = """
@squares = private constant [4 x i64] [i64 0, i64 1, i64 4, i64 9]
@pointers = private constant [2 x ptr] [ptr @square, ptr @labs]
@outside = external global i64
declare i64 @labs(i64) nobuiltin
define i64 @square(i64 %n) noinline {
  %at = getelementptr i64, ptr @squares, i64 %n
  %square = load i64, ptr %at
  ret i64 %square
}
define i64 @linked(i64 %which) {
  %at = getelementptr ptr, ptr @pointers, i64 %which
  %function = load ptr, ptr %at
  %chosen = call i64 %function(i64 2)
  %nine = call i64 @square(i64 3)
  %given = load i64, ptr @outside
  %positive = call i64 @labs(i64 %given)
  %part = add i64 %chosen, %nine
  %sum = add i64 %part, %positive
  ret i64 %sum
}"""


@pytest.mark.parametrize("optimise", [False, True])
def test_code_finds_its_tables_its_functions_and_what_is_outside_it(each_loader, optimise):
    outside = ctypes.c_int64(-100)
    llvm.provide("outside", ctypes.addressof(outside))
    library = llvm.load(llvm.compile_object(LINKED, optimise=optimise))
    linked = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(library.address("linked"))
    assert (linked(0), linked(1)) == (113, 111)


def test_a_module_starts_with_the_best_code_that_an_earlier_run_left(builds):
    Tiered.of(IR)
    run_long(Tiered.of(IR))
    assert run_long(Tiered.of(IR)).version == 1 and builds == [False, True]
    Tiered.of(IR.replace("7", "8"))
    assert builds == [False, True, False]


def test_a_system_that_forbids_executable_memory_is_named(each_loader, monkeypatch):
    monkeypatch.setattr("tacheck.native.jit.elf._make_executable", raises(OSError(errno.EACCES, "denied")))
    monkeypatch.setattr(llvmlite.binding, "check_jit_execution", raises(OSError(errno.EACCES, "denied")))
    with pytest.raises(UnsupportedError, match="forbids executable memory") as refusal:
        Tiered.of(IR)
    assert refusal.value._is_bad_input
