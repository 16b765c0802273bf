"""The simulator's prompt: reads commands from stdin, and shows what they do."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from importlib import import_module
from random import Random
from typing import TextIO

from tacheck.apps.cli.terminal import complain, show
from tacheck.base.errors import InvalidError, suggestion
from tacheck.model.interpreter.window import Time, tidy
from tacheck.render.choices import choices, run_lines, situation_lines
from tacheck.render.text import Line, Piece, blocked_lines, plain
from tacheck.tools.simulate.simulation import Simulation

_PROMPT = "> "
_USAGE = {
    "NUMBER [DELAY]": "take that move, after the delay or else as soon as possible",
    "wait DELAY": "let time pass; a delay is written as 3, 2.5 or 7/2",
    "undo [COUNT]": "take back the last moves and waits",
    "why [PROCESS]": "say why each of the other edges is blocked",
    "random [COUNT]": "take moves at random",
    "show": "show the whole state and every move",
    "trace": "show the run so far",
    "help": "show this list",
    "quit": "stop, as does the end of the input",
}
_COMMANDS = {usage.split()[0]: usage for usage in _USAGE if usage[0].islower()}
_SHORT = {"w": "wait", "u": "undo", "r": "random", "s": "show", "t": "trace", "h": "help", "?": "help", "q": "quit"}
_WHOLE = "[0-9]{1,18}"


class Dialogue:
    def __init__(self, simulation: Simulation, random: Random, stream: TextIO):
        self._simulation, self._random, self._stream = simulation, random, stream

    def hold(self) -> None:
        self._show([plain("Type the number of a move, or: wait DELAY, undo, why, trace, help, quit.", "dim"), []])
        if (so_far := self._simulation.trace()).steps:
            self._show([*run_lines(so_far), []])
        self._show(situation_lines(self._simulation))
        for line in self._input():
            if not (words := line.split()):
                continue
            command = _SHORT.get(words[0].lower(), words[0].lower())
            if command in ("quit", "exit"):
                return
            try:
                self._obey(command, words[1:])
            except InvalidError as error:
                complain(error)

    def _show(self, lines: Iterable[Line]) -> None:
        show(lines, self._stream)

    def _input(self) -> Iterator[str]:
        try:
            yield from self._lines()
        except OSError as error:
            raise InvalidError(f"cannot read it: {error.strerror}", file="stdin") from None

    def _lines(self) -> Iterator[str]:
        """Piped commands are echoed, so that the output reads as it would on a terminal."""
        if not sys.stdin.isatty():
            for line in sys.stdin:
                self._show([[], plain(_PROMPT + line.strip())])
                yield line
            return
        with suppress(ImportError):
            import_module("readline")  # gives `input` line editing and a history
        try:
            while True:
                self._show([[]])
                yield self._ask()
        except EOFError:
            self._show([[]])

    def _ask(self) -> str:
        # Line editing must print the prompt itself: a Ctrl-D that comes before it has taken the terminal is lost.
        if self._stream is sys.stdout or sys.stdout.isatty():
            return input(_PROMPT)
        self._stream.write(_PROMPT)
        self._stream.flush()
        return input()

    def _obey(self, command: str, arguments: list[str]) -> None:
        simulation = self._simulation
        match command, arguments:
            case "help", _:
                width = max(map(len, _USAGE)) + 2
                self._show([Piece(f"  {usage:<{width}}", "bold"), Piece(does)] for usage, does in _USAGE.items())
                self._show([plain("  The first letter will do, except for `why`.", "dim")])
            case "show", []:
                self._show(situation_lines(simulation, everything=True))
            case "trace", []:
                self._show(run_lines(simulation.trace()))
            case "why", _:
                blocked = simulation.blocked("".join(arguments) or None)
                self._show(blocked_lines(blocked) if blocked else [plain("No edge is blocked.")])
            case _:
                self._move(command, arguments)
                if self._stream is sys.stdout:  # else the warning goes into the JSON
                    complain(*simulation.network.overflows.news())
                if simulation.error:
                    self._show(run_lines(simulation.trace()))
                    complain(simulation.error)
                self._show(situation_lines(simulation))

    def _move(self, command: str, arguments: list[str]) -> None:
        simulation = self._simulation
        match command, arguments:
            case "wait", [delay]:
                simulation.wait(_delay(delay))
            case "undo", [] | [_]:
                simulation.undo(_count(*arguments))
            case "random", [] | [_]:
                simulation.wander(_count(*arguments), self._random)
            case _ if command in _COMMANDS:
                raise InvalidError(f"write it as: {_COMMANDS[command]}")
            case _ if not re.fullmatch(_WHOLE, command):
                hint = suggestion(command, _COMMANDS) or "`help` lists them"
                raise InvalidError(f"there is no command '{command}'", hint=hint)
            case _, [] | [_]:
                every = choices(simulation)
                if not 1 <= int(command) <= len(every):
                    hint = f"the last is {len(every)}" if every else "none is possible here"
                    raise InvalidError(f"there is no move {command}", hint=hint)
                simulation.take(every[int(command) - 1], _delay(arguments[0]) if arguments else None)
            case _:
                raise InvalidError("write a move as: NUMBER [DELAY]", hint="each move goes on a line of its own")


def _delay(text: str) -> Time:
    if not re.fullmatch(rf"{_WHOLE}(\.{_WHOLE}|/(?!0+$){_WHOLE})?", text):
        raise InvalidError(f"'{text}' is not a delay", hint="write it as 3, 2.5 or 7/2")
    return tidy(Fraction(text))


def _count(text: str = "1") -> int:
    if not re.fullmatch(_WHOLE, text) or not int(text):
        raise InvalidError(f"a count is a whole number above 0, not '{text}'")
    return int(text)
