"""Turns IR into machine code in this process. On x86-64 Linux, code that is compiled already loads without LLVM."""

from __future__ import annotations

import ctypes
import errno
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import llvmlite

from tacheck.base.cache import fingerprint
from tacheck.base.errors import UnsupportedError
from tacheck.base.machine import c_library

# Of memory for a character of IR, with a margin. The optimiser's is wide: it runs beside a search that is growing.
_BYTES_TO_COMPILE, _BYTES_TO_OPTIMISE = 20, 80
_LOADS_ITSELF = sys.platform == "linux" and os.uname().machine == "x86_64" and sys.maxsize > 2**32

_provided: dict[str, int] = {}


class ForbiddenError(UnsupportedError):
    """No query can be answered on this system."""

    _is_bad_input = True


@cache
def binding() -> Any:
    """LLVM, which is slow to load and takes more memory than all the rest."""
    try:
        import llvmlite.binding as llvm
    except OSError as error:
        if "failed to map segment" in str(error.__context__):  # the dynamic loader sets no error number
            raise MemoryError from None
        raise

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


def is_loaded() -> bool:
    return "llvmlite.binding" in sys.modules


@cache
def _features() -> str:
    """The one extension that matters here: shifts by a variable amount, which packing is made of."""
    has_it = False
    with suppress(RuntimeError, OSError):  # some systems do not tell
        if _LOADS_ITSELF:
            with open("/proc/cpuinfo", "rb") as lines:
                has_it = b"bmi2" in next((line.split() for line in lines if line.startswith(b"flags")), ())
        else:
            has_it = binding().get_host_cpu_features().get("bmi2")
    return "+bmi,+bmi2" if has_it else ""


@cache
def toolchain() -> str:
    """All that an object file depends on besides its IR. One that loads without LLVM may come from any version."""
    target = "x86-64 Linux" if _LOADS_ITSELF else f"{binding().get_process_triple()} {llvmlite.__version__}"
    return fingerprint(target, _features(), Path(__file__))


def _machine(**settings: object) -> Any:
    llvm = binding()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True, **settings)


def compile_object(ir: str, *, optimise: bool) -> bytes:
    """Without `optimise` this takes about a tenth of the time, and the code runs at a third of the speed."""
    llvm = binding()
    # LLVM aborts where an allocation fails. This raises MemoryError instead.
    bytes(len(ir) * (_BYTES_TO_OPTIMISE if optimise else _BYTES_TO_COMPILE))
    # LLVM's own loader may put code and tables far apart, and so needs long addresses.
    layout = {"reloc": "pic", "codemodel": "small"} if _LOADS_ITSELF else {}
    with (
        _machine(features=_features(), opt=2 if optimise else 0, **layout) as machine,
        llvm.create_context() as context,
        llvm.parse_assembly(ir, context) as module,
    ):
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        if optimise:
            tuning = llvm.create_pipeline_tuning_options(speed_level=2)
            tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
            with llvm.create_pass_builder(machine, tuning) as builder, builder.getModulePassManager() as passes:
                passes.run(module, builder)
        return bytes(machine.emit_object(module))


def provide(symbol: str, address: int) -> None:
    """Define a symbol for all code that is loaded later."""
    _provided[symbol] = address


class Library(Protocol):
    """Loaded machine code. Its addresses are valid while this object lives."""

    def address(self, function: str) -> int: ...


@cache
def _of_c() -> dict[str, int]:
    """Left to itself, LLVM takes these from whichever C library Windows loaded last. Two do not share a heap."""
    from tacheck.model.reals import IN_C

    names = ["realloc", "free", *(name for name, _ in IN_C.values())]
    return {name: ctypes.cast(c_library()[name], ctypes.c_void_p).value or 0 for name in names}


class _LoadedByLLVM:
    def __init__(self, code: bytes):
        llvm = binding()
        llvm.check_jit_execution()  # loading code where it may not run would crash
        for symbol, address in (_of_c() | _provided).items():
            llvm.add_symbol(symbol, address)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def address(self, function: str) -> int:
        return int(self._engine.get_function_address(function))


def load(code: bytes) -> Library:
    try:
        if not _LOADS_ITSELF:
            return _LoadedByLLVM(code)
        from tacheck.native.jit.elf import Image

        return Image(code, _provided)
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise MemoryError from None
        raise ForbiddenError(
            "this system forbids executable memory (SELinux or similar), which tacheck needs to run a model",
            hint="allow it for Python; in SELinux the permission is 'execmem'",
        ) from error
