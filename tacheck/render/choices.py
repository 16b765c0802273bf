"""Where a simulation stands, and the numbered moves that it can make, as lines of text."""

from __future__ import annotations

from collections.abc import Iterator

from tacheck.model.interpreter.semantics import Fault, Transition
from tacheck.model.network import Move, Network
from tacheck.model.runs.named import Trace
from tacheck.render.text import Line, Piece, explanation_lines, plain, plural, state_lines, trace_lines
from tacheck.tools.simulate.simulation import Simulation

_MOST_CHOICES = 30
_MOST_VALUES = 40  # beyond this, those that are 0 or false are left out


def choices(simulation: Simulation) -> list[Transition | Fault]:
    """The steps that the simulator offers, in the order in which it numbers them."""
    return [*simulation.transitions, *simulation.faults]


def run_lines(trace: Trace) -> Iterator[Line]:
    return trace_lines(trace) if trace.steps else state_lines("start: ", trace.initial)


def situation_lines(simulation: Simulation, *, everything: bool = False) -> Iterator[Line]:
    state = simulation.state
    is_small = len(state.variables) + len(state.clocks) <= _MOST_VALUES
    yield from state_lines(f"time {simulation.now}: ", state, everything=everything or is_small)
    if simulation.error:
        yield plain("The model has failed. You can undo, or quit.", "bold red")
    elif deadlock := simulation.deadlock():
        yield plain("Deadlock.", "bold red")
        yield from explanation_lines(deadlock)
    else:
        every = choices(simulation)
        shown = every if everything else every[:_MOST_CHOICES]
        windows = [f"after {choice.window}" for choice in shown]
        digits, width = len(str(len(shown))), max(map(len, windows), default=0)
        for number, (choice, window) in enumerate(zip(shown, windows, strict=True), 1):
            what = _choice(simulation.network, choice)
            yield [Piece(f"  {number:>{digits}}  ", "bold"), Piece(f"{window:<{width}}  ", "green"), *what]
        if left_out := len(every) - len(shown):
            yield plain(f"  ... and {plural(left_out, 'more move')}; `show` lists them all", "dim")
        if simulation.news:
            yield plain(simulation.news, "bold")


def _choice(network: Network, choice: Transition | Fault) -> Line:
    if isinstance(choice, Fault):
        return [Piece(f"fails on line {choice.error.line}: {choice.error.message}", "red")]
    channel = "" if choice.channel is None else f"  on {network.channels[choice.channel].name}"
    return [Piece(", ".join(map(_move, choice.action))), Piece(channel, "cyan")]


def _move(move: Move) -> str:
    """The select values, and the line if need be, tell apart edges between the same two locations."""
    edge, template = move.edge, move.process.template
    details = [f"{name.name} = {value}" for (name, _), value in zip(edge.selects, move.selection, strict=True)]
    alike = [e for e in template.leaving[edge.source] if e.target == edge.target and e.sends == edge.sends]
    if len(alike) > 1:
        details.append(f"line {edge.span.line}")
    text = f"{move.process.name}: {template.locations[edge.source].name} -> {template.locations[edge.target].name}"
    return f"{text} ({', '.join(details)})" if details else text
