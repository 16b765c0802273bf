"""Turns IR into machine code in this process."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from tacheck.errors import UnsupportedError

# Of memory for a character of IR, with a margin. The optimiser's is wide: it runs beside a search that is growing.
_BYTES_TO_COMPILE, _BYTES_TO_OPTIMISE = 20, 80


class ForbiddenError(UnsupportedError):
    """No query can be answered on this system."""

    _is_bad_input = True


@cache
def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple())


@cache
def _features() -> str:
    """The one extension that matters here: shifts by a variable amount, which packing is made of."""
    with suppress(RuntimeError):  # LLVM cannot tell on some systems
        return "+bmi,+bmi2" if llvm.get_host_cpu_features().get("bmi2") else ""
    return ""


def toolchain() -> str:
    """All that an object file depends on besides its IR."""
    return f"{llvmlite.__version__} {llvm.get_process_triple()} {_features()}"


def compile_object(ir: str, *, optimise: bool) -> bytes:
    """Without `optimise` this takes about a tenth of the time, and the code runs at a third of the speed."""
    # LLVM aborts where an allocation fails. This raises MemoryError instead.
    bytes(len(ir) * (_BYTES_TO_OPTIMISE if optimise else _BYTES_TO_COMPILE))
    with (
        _target().create_target_machine(features=_features(), opt=2 if optimise else 0, jit=True) as machine,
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
    llvm.add_symbol(symbol, address)


@cache
def _check_execution() -> None:
    """Loading code where it may not run would crash."""
    try:
        llvm.check_jit_execution()
    except OSError as error:
        raise ForbiddenError(
            "this system forbids executable memory (SELinux or similar), which tacheck needs to run a model",
            hint="allow it for Python; in SELinux the permission is 'execmem'",
        ) from error


class Library:
    """Loaded machine code. Its addresses are valid while this object lives."""

    def __init__(self, code: bytes):
        _check_execution()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target().create_target_machine(jit=True))
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def address(self, function: str) -> int:
        return int(self._engine.get_function_address(function))
