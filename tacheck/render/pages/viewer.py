"""The trace viewer, for any page: a table of each trace, and the data that the scripts step through.

The data grows with what the steps change, and not with the width of a state. run.js describes its form.
"""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from markupsafe import Markup

from tacheck.base.errors import Error
from tacheck.language.loading import Loaded
from tacheck.model.interpreter.window import Time
from tacheck.model.network import Network, Template
from tacheck.model.runs.named import Move, State, Trace
from tacheck.render.changes import assignments, folded, move_text, spell, stopwatches
from tacheck.render.dot import NoGraphviz
from tacheck.render.pages.figures import drawings, figure, written_edges
from tacheck.render.pages.listing import Listing
from tacheck.render.pages.subjects import subjects
from tacheck.render.placement import has_coordinates
from tacheck.verify.result import Explanation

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
    time: str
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
        models = {(id(loaded), False): _Model(loaded, loaded.system.checked, 0)}
        self.traces: list[Tabled] = []
        for shown in traces:
            own, trace = shown.loaded or loaded, shown.trace
            names = [process.name for process in own.system.checked.processes]
            has_own_network = trace._is_random or list(trace.initial.locations) != names
            if (key := (id(own), has_own_network)) not in models:
                network = trace.initial._network if has_own_network else own.system.checked
                models[key] = _Model(own, network, len(models))
            self.traces.append(models[key].tabled(shown, _TABLE_ROOM // len(traces)))
        self._models = list(models.values())
        self.templates = {name: syntax for model in self._models for name, syntax in model.templates.items()}

    @cached_property
    def drawings(self) -> dict[str, bytes]:
        """The SVG of each template. There are none without Graphviz."""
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
        """Each model has the rows of the source that its constants make different from the first one's."""
        source = self._models[0].listing.rows
        models = [
            model.data | {"source": {at: row for at, row in enumerate(model.listing.rows) if row != source[at]}}
            for model in self._models
        ]
        return {"source": source, "rows": sorted(self._rows), "models": models}


class _Model:
    """The page's model with one choice of its constants, as searches have it or as random runs do."""

    def __init__(self, loaded: Loaded, network: Network, index: int):
        self._loaded, self._index, self._network = loaded, index, network
        self._names: dict[str, list[str]] = {}  # of the variables and clocks, once a trace has shown them
        written = {part.name.text: part for part in loaded.document.templates}
        self.templates = {template.name: written[template.name] for template in self._network.templates}
        self._processes = {process.name: number for number, process in enumerate(self._network.processes)}

    @cached_property
    def listing(self) -> Listing:
        return Listing(self._loaded.document, self._loaded.constants)

    @property
    def data(self) -> dict[str, Any]:
        kinds = {template: index for index, template in enumerate(self._network.templates)}
        return {
            "templates": list(map(self._template, kinds)),
            "processes": [(process.name, kinds[process.template]) for process in self._network.processes],
            **self._names,
        }

    def _template(self, template: Template) -> dict[str, Any]:
        syntax = self.templates[template.name]
        edges = [
            {
                "source": edge.source,
                "target": edge.target,
                "parts": [f"e{index}" for index in way],
                "rows": [self.listing.rows_of(syntax.edges[index]) for index in way],
            }
            for edge, way in zip(template.edges, written_edges(template, syntax), strict=True)
        ]
        return {"name": template.name, "locations": [place.name for place in template.locations], "edges": edges}

    def tabled(self, shown: Shown, room: int) -> Tabled:
        trace, is_random = shown.trace, shown.trace._is_random
        is_priced = self._network.has_prices and not is_random
        first: dict[str, Any] = trace.initial.variables | ({"cost": 0} if is_priced else {})
        variables, values = {name: index for index, name in enumerate(first)}, first
        clocks = {name: index for index, name in enumerate(trace.initial.clocks)}
        self._names = {"variables": list(variables), "clocks": list(clocks)}
        moves: dict[tuple[Move, int], int] = {}
        channels: dict[str | None, int] = {None: 0}
        starts = trace.initial.clocks.values()
        times = (*starts, *(step.delay for step in trace.steps))
        unit = 1 if is_random else math.lcm(*{time.denominator for time in times})
        rows, steps, before = list[TableRow](), [], trace.initial
        for number, step in enumerate(trace.steps, 1):
            # A view of its own, so that the trace does not keep a dictionary for each step.
            state = step.state if is_random else State(self._network, step.state._state)
            former, values = values, state.variables | {"cost": step.cost} if is_priced else state.variables
            changed = {name: value for name, value in values.items() if former[name] != value}
            set_ = {name: state.clocks[name] for name in step._clocks_set}
            paced = {
                name: value
                for name, value in (state.clocks.items() if step.delay or is_random else ())
                if name not in set_ and _differs(value, before.clocks[name] + step.delay)
            }
            said = ", ".join(map(move_text, step.moves)) or f"(wait {spell(step.delay)})"
            changes = ", ".join(assignments(changed | set_))
            rows.append(TableRow(number, spell(step.time), said, step.channel or "", changes))
            steps.append(
                [
                    _exact(step.delay * unit),
                    channels.setdefault(step.channel, len(channels)),
                    [moves.setdefault((move, move._edge), len(moves)) for move in step.moves],
                    [part for name, value in changed.items() for part in (variables[name], _value(value))],
                    *(
                        [part for name, value in own.items() for part in (clocks[name], _exact(value * unit))]
                        for own in (set_, *[paced] * bool(paced))
                    ),
                ]
            )
            before = state
        places = zip(self._network.processes, trace.initial.locations.values(), strict=True)
        about = " ".join([shown.subtitle, *(said.message for said in shown.explanations if said.kind == "false part")])
        data = {
            "model": self._index,
            "unit": None if is_random else _exact(unit),
            "start": _exact(trace._start),
            "locations": [_place(process.template, name) for process, name in places],
            "variables": list(map(_value, first.values())),
            "clocks": [_exact(value * unit) for value in starts],
            "channels": list(channels),
            "moves": [self._move_data(move) for move, _ in moves],
            "steps": steps,
            "watches": list(self._watches(trace)),
            "loop": trace.loop,
            "waits": trace._waits_for_ever,
            "blocked": list(self._blocked(shown.explanations)),
            "subjects": [*subjects(about, before), *["cost"] * is_priced],
            "failure": self._failure(shown.error),
        }
        is_long = sum(len(row.moves) + len(row.changes) + 20 for row in rows) > room
        parts = folded(trace, _AT_EACH_END) if is_long else range(len(rows))
        table = [part if isinstance(part, range) else rows[part] for part in parts]
        return Tabled(shown, _state(trace.initial), table, _state(before), data)

    def _watches(self, trace: Trace) -> Iterator[tuple[int, int, bool | None]]:
        for position, (before, now) in enumerate(pairwise([{}, *stopwatches(trace)])):
            for name in before | now:
                if before.get(name) != now.get(name):
                    yield position, self._processes[name], now.get(name)

    def _move_data(self, move: Move) -> list[int | str]:
        """In a random run, a move goes on through a branchpoint, and so may end elsewhere than its edge."""
        number, choices = self._processes[move.process], ", ".join([*move._calls, *assignments(move.select)])
        target = _place(self._network.processes[number].template, move.to)
        return [number, move._edge, target, move_text(move).removeprefix(f"{move.process}: "), choices]

    def _blocked(self, explanations: Sequence[Explanation]) -> Iterator[tuple[int, int]]:
        for blocked in (blocked for explanation in explanations for blocked in explanation.blocked):
            template = self._network.processes[process := self._processes[blocked.process]].template
            for index, edge in enumerate(template.edges):
                ends = template.locations[edge.source].name, template.locations[edge.target].name
                if ends == (blocked.from_, blocked.to) and edge.span.line == blocked.line:
                    yield process, index

    def _failure(self, error: Error | None) -> int | None:
        return self.listing.row_at(error.line) if error and error.line and error.file == self._loaded.name else None


def _place(template: Template, name: str) -> int:
    return [place.name for place in template.locations].index(name)


def _differs(value: Time | float, other: Time | float) -> bool:
    return not math.isclose(value, other, rel_tol=1e-12) if isinstance(value, float) else value != other


def _value(value: float | Time) -> int | str:
    return value if isinstance(value, int) else spell(value)


def _exact(time: Time | float) -> float | str:
    """JavaScript rounds larger whole numbers, and JSON has no infinity."""
    if isinstance(time, float):
        return time if math.isfinite(time) else json.dumps(time)
    return int(time) if time < 2**53 else str(time)


def _state(state: State) -> str:
    values = [f"{name} = {spell(value)}" for name, value in {**state.variables, **state.clocks}.items() if value]
    return ", ".join([*(f"{process}.{location}" for process, location in state.locations.items()), *values])
