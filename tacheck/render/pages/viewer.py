"""The trace viewer, for any page: a table of each trace, and the data that the scripts step through.

The data grows with what the steps change, and not with the width of a state. run.js describes its form.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from markupsafe import Markup

from tacheck.errors import Error
from tacheck.loading import Loaded
from tacheck.network.model import Template
from tacheck.reference.semantics import Semantics
from tacheck.reference.window import Time
from tacheck.render.changes import assignments, folded, spell
from tacheck.render.dot import NoGraphviz
from tacheck.render.pages.figures import drawings, figure, written_edges
from tacheck.render.pages.listing import Listing
from tacheck.render.placement import has_coordinates
from tacheck.result import Explanation
from tacheck.syntax import nodes as n
from tacheck.trace.named import Move, State, Trace

_TABLE_ROOM = 2_000_000  # characters for all tables; one that needs more than its share shows only its ends
_AT_EACH_END = 200
_MOST_LAID_OUT, _MOST_PLACED = 200, 1000  # edges of a template; Graphviz can take minutes to lay out more


class Shown(NamedTuple):
    """A trace, with the number by which the page links to it, and what is said of its end.

    `loaded` is its model, if that was given other constants than the page's.
    """

    number: int
    trace: Trace
    title: str
    subtitle: str
    explanations: Sequence[Explanation] = ()
    error: Error | None = None
    loaded: Loaded | None = None


class TableRow(NamedTuple):
    number: int
    time: Time
    moves: str
    channel: str
    changes: str


class Tabled(NamedTuple):
    """A range among the `rows` is a stretch of steps that is left out."""

    shown: Shown
    start: str
    rows: list[TableRow | range]
    end: str
    data: dict[str, Any]


class Viewer:
    """`rows` name the variables and clocks that the timeline starts with."""

    def __init__(self, loaded: Loaded, traces: Sequence[Shown], rows: Collection[str] = ()):
        self.shortcomings: list[str] = []
        self._rows = rows
        distinct = {id(own): own for own in (loaded, *(shown.loaded or loaded for shown in traces))}
        models = {key: _Model(own, index) for index, (key, own) in enumerate(distinct.items())}
        self._models = list(models.values())
        self.templates = {name: syntax for model in self._models for name, syntax in model.templates.items()}
        self.traces = [models[id(shown.loaded or loaded)].tabled(shown, _TABLE_ROOM // len(traces)) for shown in traces]

    @cached_property
    def drawings(self) -> dict[str, bytes]:
        """By template. There are none without Graphviz."""
        small = {}
        for name, syntax in self.templates.items():
            if len(syntax.edges) <= (most := _MOST_PLACED if has_coordinates(syntax) else _MOST_LAID_OUT):
                small[name] = syntax
            else:
                self.shortcomings.append(f"The page does not draw {name}, which has over {most:,} edges.")
        try:
            return dict(zip(small, drawings(list(small.values())), strict=True)) if small else {}
        except NoGraphviz as error:
            self.shortcomings.append(f"The page has no automata: {error.message}.")
            return {}

    @property
    def figures(self) -> dict[str, Markup]:
        return {name: figure(drawing, self.templates[name]) for name, drawing in self.drawings.items()}

    @property
    def data(self) -> dict[str, Any]:
        models = [model.data for model in self._models]
        return {"source": self._models[0].listing.rows, "rows": sorted(self._rows), "models": models}


class _Model:
    """The page's model with one choice of its constants."""

    def __init__(self, loaded: Loaded, index: int):
        self._loaded, self._index, self._network = loaded, index, loaded.system.network
        written = {part.name.text: part for part in loaded.document.declarations if isinstance(part, n.Template)}
        self.templates = {template.name: written[template.name] for template in self._network.templates}
        self._processes = {process.name: number for number, process in enumerate(self._network.processes)}

    @cached_property
    def listing(self) -> Listing:
        return Listing(self._loaded.document)

    @property
    def data(self) -> dict[str, Any]:
        kinds = {template: index for index, template in enumerate(self._network.templates)}
        first = State(self._network, Semantics(self._network).initial())
        return {
            "templates": list(map(self._template, kinds)),
            "processes": [(process.name, kinds[process.template]) for process in self._network.processes],
            "variables": list(first.variables),
            "clocks": list(first.clocks),
        }

    def _template(self, template: Template) -> dict[str, Any]:
        syntax = self.templates[template.name]
        edges = [
            {
                "source": edge.source,
                "target": edge.target,
                "selects": [variable.name for variable, _ in edge.selects],
                "parts": [f"e{index}" for index in way],
                "rows": [self.listing.rows_of(syntax.edges[index]) for index in way],
            }
            for edge, way in zip(template.edges, written_edges(template, syntax), strict=True)
        ]
        return {"name": template.name, "locations": [place.name for place in template.locations], "edges": edges}

    def tabled(self, shown: Shown, room: int) -> Tabled:
        trace = shown.trace
        variables = {name: index for index, name in enumerate(trace.initial.variables)}
        clocks = {name: index for index, name in enumerate(trace.initial.clocks)}
        moves: dict[tuple[int, ...], int] = {}
        channels: dict[str | None, int] = {None: 0}
        starts = trace.initial.clocks.values()
        unit = math.lcm(*{time.denominator for time in (*starts, *(step.delay for step in trace.steps))})
        rows, steps, before = list[TableRow](), [], trace.initial
        for number, step in enumerate(trace.steps, 1):
            # A view of its own, so that the trace does not keep a dictionary for each step.
            state = State(self._network, step.state._state)
            changed = {name: value for name, value in state.variables.items() if before.variables[name] != value}
            set_ = {name: state.clocks[name] for name in step._clocks_set}
            stood = [c for c, v in state.clocks.items() if step.delay and v == before.clocks[c] and c not in set_]
            said = ", ".join(map(_move, step.moves)) or f"(wait {step.delay})"
            rows.append(TableRow(number, step.time, said, step.channel or "", ", ".join(assignments(changed | set_))))
            keys = ((self._processes[move.process], move._edge, *move._selection) for move in step.moves)
            steps.append(
                [
                    _exact(step.delay * unit),
                    channels.setdefault(step.channel, len(channels)),
                    [moves.setdefault(key, len(moves)) for key in keys],
                    [part for name, value in changed.items() for part in (variables[name], value)],
                    [part for name, value in set_.items() for part in (clocks[name], _exact(value * unit))],
                    *[[clocks[name] for name in stood]] * bool(stood),
                ]
            )
            before = state
        data = {
            "model": self._index,
            "unit": _exact(unit),
            "locations": [process.template.initial for process in self._network.processes],
            "variables": list(trace.initial.variables.values()),
            "clocks": [_exact(value * unit) for value in starts],
            "channels": list(channels),
            "moves": list(moves),
            "steps": steps,
            "loop": trace.loop,
            "waits": trace._waits_for_ever,
            "blocked": list(self._blocked(shown.explanations)),
            "failure": self._failure(shown.error),
        }
        is_long = sum(len(row.moves) + len(row.changes) + 20 for row in rows) > room
        parts = folded(trace, _AT_EACH_END) if is_long else range(len(rows))
        table = [part if isinstance(part, range) else rows[part] for part in parts]
        return Tabled(shown, _state(trace.initial), table, _state(before), data)

    def _blocked(self, explanations: Sequence[Explanation]) -> Iterator[tuple[int, int]]:
        for blocked in (blocked for explanation in explanations for blocked in explanation.blocked):
            template = self._network.processes[process := self._processes[blocked.process]].template
            for index, edge in enumerate(template.edges):
                ends = template.locations[edge.source].name, template.locations[edge.target].name
                if ends == (blocked.from_, blocked.to) and edge.span.line == blocked.line:
                    yield process, index

    def _failure(self, error: Error | None) -> int | None:
        return self.listing.row_at(error.line) if error and error.line and error.file == self._loaded.name else None


def _exact(time: Time) -> int | str:
    """JavaScript rounds larger numbers."""
    return int(time) if time < 2**53 else str(time)


def _move(move: Move) -> str:
    return f"{move.process}: {move.from_} → {move.to}"


def _state(state: State) -> str:
    values = [f"{name} = {spell(value)}" for name, value in {**state.variables, **state.clocks}.items() if value]
    return ", ".join([*(f"{process}.{location}" for process, location in state.locations.items()), *values])
