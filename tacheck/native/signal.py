"""How compiled code learns that it must stop. This is compiled code."""

from tacheck.native.jit.memory import Halt, Pool, Shared, Struct


class Signal(Struct):
    """`stop` comes first, since a model's code reads it without knowing the rest."""

    stop: Shared  # for a timeout or Ctrl-C
    pool: Pool


def check_stop(signal: Signal) -> None:
    if signal.stop or signal.pool.full:
        raise Halt
