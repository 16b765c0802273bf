"""How compiled code learns that it must stop. This is compiled code."""

from tacheck.native.jit.memory import Halt, Pool, Shared, Struct


class Signal(Struct):
    """`stop` comes first, since a model's code reads it without knowing the rest.

    It and `pool.full` announce no other data, so plain stores from Python and plain loads in a model's code will do: on
    any processor a thread that has seen one set, and then hands over its work, makes the taker see it set too.
    """

    stop: Shared  # for a timeout or Ctrl-C
    pool: Pool


def check_stop(signal: Signal) -> None:
    if signal.stop or signal.pool.full:
        raise Halt
