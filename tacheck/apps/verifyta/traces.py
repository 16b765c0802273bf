"""A trace as text, as an .xtr file and as XML."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Context
from html import escape
from itertools import product

from tacheck.apps.verifyta.compiled import Listing
from tacheck.apps.verifyta.stays import Bound, Stay
from tacheck.model.interpreter.window import Time
from tacheck.model.network import Edge, Process
from tacheck.model.runs.named import Move

_LARGEST_BOUND = 2**30 - 2  # readers keep a bound in 31 bits, and take the next value for infinity


def text_trace(listing: Listing, stays: Sequence[Stay], *, is_symbolic: bool) -> Iterator[str]:
    """Blocks with a blank line before each."""
    for depth, stay in enumerate(stays):
        places = f"( {' '.join(_places(listing, stay))} )"
        variables = [f"{slot.name}={stay.cells[index]}" for index, slot in listing.variables]
        if is_symbolic:
            constraints = ", ".join(_constraint(listing, bound) for bound in stay.bounds())
            yield from ("", "State", "", places, " ".join([constraints, *variables, f"#depth={depth}"]))
        else:
            for is_later, clocks in enumerate([stay.first, *[stay.last] * bool(stay.delay)]):
                yield from ("", f"Delay: {_decimal(stay.delay)}") * is_later
                values = [f"{name}={_decimal(time)}" for name, time in zip(listing.clocks[2:], clocks[2:], strict=True)]
                yield from ("", "State:", places, " ".join([*values, *variables, f"#depth={depth}"]))
        if stay.moves:
            yield from ("", "Transitions:", *(_move(listing, move) for move in stay.moves))
    yield ""


def _places(listing: Listing, stay: Stay) -> list[str]:
    return [f"{own.name}.{own.template.locations[stay.cells[own.slot]].name}" for own in listing.network.processes]


def _decimal(time: Time) -> str:
    """Exact, unless that takes more digits after the point than a double has."""
    digits = Context(prec=len(str(int(time))) + 17)
    return f"{digits.divide(time.numerator, time.denominator):f}"


def _constraint(listing: Listing, bound: Bound) -> str:
    left, right, equal = listing.clocks[bound.left], listing.clocks[bound.right], "=" * (not bound.strict)
    if not bound.left:
        return f"{right}>{equal}{-bound.value}"
    return f"{left}{f'-{right}' * bool(bound.right)}<{equal}{bound.value}"


def _move(listing: Listing, move: Move) -> str:
    process = listing.network.processes[listing.numbers[move.process]]
    return f"  {edge_text(listing, process, process.template.edges[move._edge])}"


def edge_text(listing: Listing, process: Process, edge: Edge) -> str:
    guard, synchronisation, updates = listing.labels(process.template, edge)
    source, target = (f"{process.name}.{process.template.locations[at].name}" for at in (edge.source, edge.target))
    return f"{source}->{target} {{ {guard or 1}, {synchronisation or 'tau'}, {', '.join(updates) or 1} }}"


def xtr_trace(listing: Listing, stays: Sequence[Stay]) -> Iterator[str]:
    """Each state comes before the transition that leads to it."""
    arrival: Sequence[Move] = ()
    for stay in stays:
        yield from ("".join(f"{stay.cells[process.slot]} " for process in listing.network.processes), ".")
        for left, right, value, strict in stay.bounds():
            if value <= _LARGEST_BOUND:  # to leave a bound out, or to loosen it, says less but nothing false
                yield from (f"{left} {right} {2 * max(value, -_LARGEST_BOUND) + strict}", ".")
        yield from (".", "".join(f"{stay.cells[index]} " for index, _ in listing.variables), ".")
        if arrival:
            parts = ((listing.numbers[move.process], move._edge, *move._selection, ";") for move in arrival)
            yield "".join(f"{word} " for part in parts for word in part) + "."
        arrival = stay.moves
    yield "."


def xml_trace(listing: Listing, stays: Sequence[Stay]) -> Iterator[str]:
    processes = listing.network.processes

    def identity(name: str) -> str:
        return name if name.partition(".")[0] in listing.numbers else f"sys.{name}"

    clocks = [identity(name) for name in listing.clocks]
    declared: dict[str, list[str]] = {}
    for tag, names in (("clock", clocks), ("variable", [identity(slot.name) for _, slot in listing.variables])):
        for full in names:
            owner, _, name = full.partition(".")
            declared.setdefault(owner, []).append(_tag(tag, name=name, id=full))
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield _tag("trace", ">", initial_node="State1", trace_options="symbolic")
    yield from ("<system>", *declared.pop("sys"))
    for process in processes:
        template, name = process.template, process.name
        yield from (_tag("process", ">", id=name, name=name), *declared.get(name, ()))
        for place in template.locations:
            start = _tag("location", ">", id=f"{name}.{place.name}", name=place.name)
            yield f"{start}{escape(listing.invariant(place))}</location>"
        for number, edge in enumerate(template.edges, 1):
            source, target = (f"{name}.{template.locations[end].name}" for end in (edge.source, edge.target))
            guard, synchronisation, updates = listing.labels(template, edge)
            yield _tag("edge", ">", id=f"{name}.Edge{number}", **{"from": source, "to": target})
            yield f"<guard>{escape(guard or '1')}</guard>"
            yield f"<sync>{escape(synchronisation or 'tau')}</sync>"
            yield from (f"<update>{escape(', '.join(updates) or '1')}</update>", "</edge>")
        yield "</process>"
    yield "</system>"
    pairs = [(left, right) for left, right in product(range(len(clocks)), repeat=2)]
    for number, stay in enumerate(stays, 1):
        parts = {"location_vector": f"LocVec{number}", "dbm_instance": f"DBM{number}"}
        yield _tag("node", id=f"State{number}", **parts, variable_vector=f"VarVec{number}")
        yield _tag("location_vector", id=f"LocVec{number}", locations=" ".join(_places(listing, stay)))
        yield _tag("dbm_instance", ">", id=f"DBM{number}")
        bounds = {(bound.left, bound.right): bound for bound in stay.bounds(pairs)}
        for pair in pairs:
            value, strict = bounds[pair][2:] if pair in bounds else ("inf", True)
            ends = {"clock1": clocks[pair[0]], "clock2": clocks[pair[1]]}
            yield _tag("clockbound", **ends, bound=str(value), comp="<" if strict else "<=")
        yield from ("</dbm_instance>", _tag("variable_vector", ">", id=f"VarVec{number}"))
        for index, slot in listing.variables:
            yield _tag("variable_state", variable=identity(slot.name), value=str(stay.cells[index]))
        yield "</variable_vector>"
        if stay.moves:
            edges = " ".join(f"{move.process}.Edge{move._edge + 1}" for move in stay.moves)
            yield _tag("transition", **{"from": f"State{number}", "to": f"State{number + 1}"}, edges=edges)
    yield "</trace>"


def _tag(tag: str, close: str = "/>", /, **attributes: str) -> str:
    return f"<{tag}" + "".join(f' {name}="{escape(value)}"' for name, value in attributes.items()) + close
