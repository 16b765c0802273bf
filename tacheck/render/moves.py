"""Names for the edges of a state graph. A move is named by what tells it from its neighbours."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from tacheck.model import code as c
from tacheck.model.network import Move, Network
from tacheck.model.runs.deeds import calls, is_nondescript, own_updates
from tacheck.model.runs.named import selected
from tacheck.render.lettering import packed
from tacheck.verify.engines.ways import Label, Way
from tacheck.verify.explain.blame import with_indices

_INDEX = re.compile(r"(?<=[(\[,=])-?\d+|(?<=, )-?\d+")
_COLUMNS, _MOST_STEPS = 18, 5

Name = tuple[str, ...]  # its lines


class MoveNames:
    """`ways` are all those of the graph. A step that each of them has tells none from another."""

    def __init__(self, network: Network, ways: Sequence[Way]):
        self._network, self.of_step = network, cache(self._of_step)
        longer = [set(map(self.of_step, way.quickest)) for way in ways if len(way.quickest) > 1]
        self._everywhere = set.intersection(*longer) if longer else set()

    def _of_step(self, step: Label) -> Name:
        """Who moves or sends; on which channel; and what is called, chosen or else done."""
        first, *others = step.action
        head = [first.process.name] * (len(self._network.processes) > 1)
        if step.channel is not None:
            head.append(f"{self._network.channels[step.channel].name}!")
        said = _deeds(first)
        deeds = [with_indices(part, selected(first.edge, first.selection)) for part in said]
        chosen = [*_choices(first, said), *(choice for move in others for choice in _choices(move, []))]
        if not (deeds or chosen or first.edge.channel) and len(first.process.template.leaving[first.edge.source]) > 1:
            head.append(f"→ {_target(first)}")
        return *filter(None, [" ".join(head)]), *packed(deeds, _COLUMNS), *packed(chosen, 9, " ")

    def of_way(self, way: Way) -> Name:
        """The actions that lead there in one step, or else those of the quickest run. An index that varies is *."""
        kinds: dict[Name, list[Name]] = {}
        for name in map(self.of_step, way.direct):
            kinds.setdefault(_starred(name), []).append(name)
        if len(way.quickest) <= 1 and kinds:
            return tuple(line for own in kinds.values() for line in _merged(own))
        names = [name for name in map(self.of_step, _choosing(way.quickest)) if name]
        names = [name for name in names if name not in self._everywhere] or names
        last = set(map(self.of_step, way.last))
        if len(set(map(_starred, last))) < len(last):
            names = list(map(_starred, names))
        if len(names) == 1:
            return names[0]
        texts = [" ".join(name) for name in names] or [f"→ {_target(step.action[0])}" for step in way.quickest]
        texts[2:-2] = ["…"] if len(texts) > _MOST_STEPS else texts[2:-2]
        return tuple(packed(texts, _COLUMNS, "; ")) or ("wait",)


def _target(move: Move) -> str:
    return move.process.template.locations[move.edge.target].name


def _deeds(move: Move) -> list[c.Expr]:
    """The functions that the edge calls; or, if nothing else would name it, its updates or its guard.

    A channel says enough. So do select names that are words, unlike `i` and `j`, on a location's only edge.
    """
    edge, template = move.edge, move.process.template
    has_words = bool(edge.selects) and all(len(variable.name) > 2 for variable, _ in edge.selects)
    if edge.channel or (has_words and len(template.leaving[edge.source]) == 1):
        return []
    if (called := calls(edge)) or not is_nondescript(template, edge):
        return called
    if edge.selects and len(template.leaving[edge.source]) == 1:
        return []
    updates = own_updates(edge)
    changes: list[c.Expr] = [update for update in updates if not isinstance(update, c.SetClock)]
    return changes or updates or ([edge.guard] if edge.guard else [])


def _choices(move: Move, said: Sequence[c.Expr]) -> list[str]:
    """The select values, but for those that are an argument of a call that is `said`, or the index of the channel."""
    shown = [argument for call in said if isinstance(call, c.Call) for argument in call.arguments]
    channel = move.edge.channel
    while isinstance(channel, c.Element):
        shown.append(channel.index)
        channel = channel.base
    known = {part.variable.name for part in shown if isinstance(part, c.Read)}
    return [f"{name}={value}" for name, value in selected(move.edge, move.selection).items() if name not in known]


def _choosing(steps: Iterable[Label]) -> Iterator[Label]:
    """Without the steps by which a process that has moved goes on in the only way that it has."""
    moved = set()
    for step in steps:
        process, edge, _ = step.action[0]
        if process not in moved or edge.selects or len(process.template.leaving[edge.source]) > 1:
            yield step
        moved.add(process)


def _starred(name: Name) -> Name:
    return tuple(_INDEX.sub("*", line) for line in name)


def _merged(names: list[Name]) -> list[str]:
    """With * for each number that is not the same in all."""
    texts = ["\n".join(name) for name in names]
    columns = iter(zip(*map(_INDEX.findall, texts), strict=True))
    return _INDEX.sub(lambda index: index[0] if len(set(next(columns))) == 1 else "*", texts[0]).splitlines()
