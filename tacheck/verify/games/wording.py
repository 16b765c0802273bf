"""Rules with the model's names, in words and as data; and back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tacheck.model.network import Action, Move, Network
from tacheck.verify import result
from tacheck.verify.engines.boards.zones import Limit, Zone
from tacheck.verify.games.rules import Range, Rule


def zone_parts(network: Network, zone: Zone) -> Iterator[str]:
    for left, right, doubled in sorted(
        zone, key=lambda limit: (None not in limit, limit.right if limit.left is None else limit.left)
    ):
        bound, is_strict = doubled + 1 >> 1, doubled & 1
        term = " - ".join(network.clocks[clock] for clock in (left, right) if clock is not None)
        if not is_strict and Limit(right, left, -doubled) in zone:
            yield from [f"{term} == {bound}"] * (left is not None and (right is None or left < right))
        elif left is None:
            yield f"{term} {'>' if is_strict else '>='} {-bound}"
        else:
            yield f"{term} {'<' if is_strict else '<='} {bound}"


def action_text(network: Network, action: Action) -> str:
    """By its first edge, and who else takes part."""
    process, edge, selection = action[0]
    source, target = (process.template.locations[at].name for at in (edge.source, edge.target))
    details = [f"{name.name} = {value}" for (name, _), value in zip(edge.selects, selection, strict=True)]
    details += [edge.channel.span.text] if edge.channel else []
    if sum(other.target == edge.target for other in process.template.leaving[edge.source]) > 1:
        details.append(f"line {edge.span.line}")
    others = " and ".join(action_text(network, (move,)) for move in action[1:])
    return (
        f"{process.name}: {source} -> {target}"
        + f" ({', '.join(details)})" * bool(details)
        + f" with {others}" * bool(others)
    )


def cell_parts(network: Network, cells: Sequence[Range]) -> Iterator[str]:
    for slot in dict.fromkeys(slot for slot, _, _ in cells):
        name, type_, _, is_location = network.slots[slot]
        low = next((low for own, low, _ in cells if own == slot and low is not None), type_.values[0])
        high = next((high for own, _, high in cells if own == slot and high is not None), type_.values[-1])
        if is_location:
            yield f"{network.by_slot[slot].name}.{network.by_slot[slot].template.locations[low].name}"
        elif low == high:
            yield f"{'' if low else '!'}{name}" if type_.boolean else f"{name} == {low}"
        else:
            yield from [f"{name} >= {low}"] * (low > type_.values[0]) + [f"{name} <= {high}"] * (
                high < type_.values[-1]
            )


def named_rule(network: Network, rule: Rule, *, is_permissive: bool) -> result.Rule:
    cells, zone, action = rule
    where, when = " && ".join(cell_parts(network, cells)), " && ".join(zone_parts(network, zone))
    if not action:
        text = f"do not wait until {when}" if when else "do not wait"
    elif is_permissive:
        text = f"do not take {action_text(network, action)}" + f" while {when}" * bool(when)
    else:
        text = f"once {when}, " * bool(when) + f"take {action_text(network, action)}"

    def name(clock: int | None) -> str | None:
        return None if clock is None else network.clocks[clock]

    names = [slot.name for slot in network.slots]
    return result.Rule(
        f"if {where}: {text}" if where else text,
        tuple((network.by_slot[at].name if at in network.by_slot else names[at], low, high) for at, low, high in cells),
        tuple(
            (name(left), name(right), "<" if doubled & 1 else "<=", doubled + 1 >> 1) for left, right, doubled in zone
        ),
        tuple((process.name, process.template.edges.index(edge), selection) for process, edge, selection in action),
    )


def numbered_rules(network: Network, rules: Sequence[result.Rule]) -> Iterator[Rule]:
    """Raises LookupError for a name or an edge that the model lacks."""
    processes = {process.name: process for process in network.processes}
    slots = {slot.name: at for at, slot in enumerate(network.slots)} | {
        name: own.slot for name, own in processes.items()
    }
    clocks: dict[str | None, int | None] = {None: None} | {name: at for at, name in enumerate(network.clocks)}
    for _, cells, limits, moves in rules:
        yield Rule(
            tuple((slots[name], low, high) for name, low, high in cells),
            tuple(Limit(clocks[left], clocks[right], 2 * bound - (op == "<")) for left, right, op, bound in limits),
            tuple(Move(processes[name], processes[name].template.edges[edge], own) for name, edge, own in moves),
        )
