"""A strategy as a file: its rules, the JSON that loads again, or a picture of the places that it reaches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tacheck.base.errors import InvalidError
from tacheck.model.network import Network, is_controllable
from tacheck.render.automata import FILL
from tacheck.render.dot import Row, digraph, label, rendered
from tacheck.render.lettering import BLUE, GREEN, GREY, INK, printable, wrapped
from tacheck.render.text import strategy_sentences
from tacheck.verify.engines.boards.zones import Zone
from tacheck.verify.games.rules import Places
from tacheck.verify.games.saved import as_bytes
from tacheck.verify.games.wording import action_text, cell_parts, zone_parts
from tacheck.verify.result import Strategy

_MOST_PLACES = 60


def strategy_bytes(strategy: Strategy, format_: str) -> bytes:
    if format_ == "json":
        return as_bytes(strategy)
    if format_ == "txt":
        return "".join(f"{printable(line)}\n" for line in [_title(strategy), *strategy_sentences(strategy)]).encode()
    source = _picture(strategy)
    return source.encode() if format_ == "dot" else rendered(source, format_)


def _title(strategy: Strategy) -> str:
    return f"How the {strategy.player} wins {strategy.game}"


def _when(network: Network, zones: Sequence[Zone], word: str) -> Iterator[str]:
    """Nothing if it is always."""
    texts = [" && ".join(zone_parts(network, zone)) for zone in zones]
    return (f"{'or' if index else word} {text}" for index, text in enumerate(texts if all(texts) else ()))


def _picture(strategy: Strategy) -> str:
    if not isinstance(places := strategy._places, Places):
        raise InvalidError("this strategy was not worked out for a picture", hint="check it with strategy=True")
    network, _, slots, entries = places
    if len(entries) > _MOST_PLACES:
        message = f"the strategy reaches {len(entries):,} states, and a picture takes {_MOST_PLACES}"
        raise InvalidError(message, hint="write its rules to a .txt file")
    note = f"Blue: the {strategy.player}'s moves. Dashed: the environment's. Double border: the game ends there."
    graph = digraph(_title(strategy), [note], nodesep="0.3", ranksep="0.3")
    graph.attr("node", shape="box", style="rounded,filled", fillcolor=FILL, color=INK, margin="0.1,0.05")
    telling = [slot for slot in slots if len({entry.cells[slot] for entry in entries}) > 1]
    named = sorted(telling or slots, key=lambda slot: not network.slots[slot].is_location)
    for number, (cells, waits, choices, ends) in enumerate(entries):
        parts = cell_parts(network, [(slot, cells[slot], cells[slot]) for slot in named])
        rows = [Row(line, bold=True) for line in wrapped(", ".join(parts), 36, 8)]
        if any(choice.is_own for choice in choices) or not all(waits):
            rows += [Row(line, BLUE) for line in list(_when(network, waits, "wait while")) or ["wait"] * bool(waits)]
        rows += [Row(line, GREEN) for line in _when(network, ends, "over if")]
        graph.node(f"s{number}", label(rows, "center"), peripheries=str(1 + bool(ends)))
        for action, zones, target, is_own in choices:
            colour = BLUE if is_own else GREY
            lines = [*wrapped(action_text(network, action), 34, 4), *_when(network, zones, "when")]
            style = {"color": colour, "style": "solid" if is_controllable(action) else "dashed"}
            text = label((Row(line, colour, 10) for line in lines), margin=4)
            graph.edge(f"s{number}", f"s{target}", text, penwidth=str(1 + is_own), **style)
    graph.node("start", "", shape="point", fillcolor=INK)
    graph.edge("start", "s0")
    return str(graph.source)
