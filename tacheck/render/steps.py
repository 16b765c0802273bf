"""A trace as a chain of boxes for Graphviz. The chain winds from row to row, so that a long one still fits a page."""

from __future__ import annotations

from itertools import pairwise
from math import ceil, sqrt
from typing import NamedTuple

from tacheck.model.runs.named import State, Trace
from tacheck.render.changes import assignments, changes, folded, move_text, spell
from tacheck.render.dot import Row, digraph, label
from tacheck.render.lettering import BLUE, GREY, PALE, PURPLE, at_most, cut, packed, width
from tacheck.render.text import plural

_COLUMNS = 34
_MOST_LINES = 8
_LONGEST = 64


class _Box(NamedTuple):
    name: str
    rows: list[Row]
    look: dict[str, str]
    arrival: str = ""


def steps_dot(trace: Trace, title: str, subtitle: str = "") -> str:
    boxes = _boxes(trace)
    graph = digraph(title, [subtitle], nodesep="0.4", ranksep="0.3")
    graph.attr("node", shape="box", style="rounded,filled", fillcolor="white", margin="0.12,0.07")
    across = _boxes_across(boxes)
    rows = [boxes[start : start + across] for start in range(0, len(boxes), across)]
    for number, row in enumerate(rows):
        backwards = number % 2 == 1
        with graph.subgraph(graph_attr={"rank": "same"}) as rank:
            for box in row:
                rank.node(box.name, label(box.rows), **box.look)
        for before, box in pairwise(row):
            ends = (box.name, before.name) if backwards else (before.name, box.name)
            graph.edge(*ends, _arrival(box), dir="back" if backwards else "forward")
    for above, below in pairwise(rows):
        graph.edge(above[-1].name, below[0].name, _arrival(below[0]), weight="100")
        for upper, lower in zip(above[-2::-1], below[1:], strict=False):
            graph.edge(upper.name, lower.name, style="invis", weight="100")
    if trace.loop is not None and trace.loop < len(trace.steps):
        ends = f"step{len(trace.steps)}", f"step{trace.loop + 1}"
        graph.edge(*ends, constraint="false", style="dashed", color=PURPLE, penwidth="1.6")
    return str(graph.source)


def _arrival(box: _Box) -> str:
    return label([Row(box.arrival, bold=True)], padding=2)


def _boxes_across(boxes: list[_Box]) -> int:
    """How many boxes a row needs for a picture about half as wide again as it is high."""
    wide = 60 + sum(max(width(row.text, row.size) for row in box.rows) for box in boxes) / len(boxes)
    high = 60 + 13 * sum(len(box.rows) for box in boxes) / len(boxes)
    return len(boxes) if len(boxes) <= 4 else max(3, ceil(sqrt(1.5 * len(boxes) * high / wide)))


def _lines(items: list[str]) -> list[str]:
    shown = at_most([cut(item, _LONGEST) for item in items], 2 * _MOST_LINES)
    return packed(shown, _COLUMNS)


def _state(name: str, heading: str, state: State, *remarks: str) -> _Box:
    """What is 0 or false is left out."""
    values = {name: value for name, value in {**state.variables, **state.clocks}.items() if value}
    rows = [Row(heading, bold=True), *(Row(remark, PURPLE, bold=True) for remark in remarks)]
    rows += map(Row, _lines([f"{process}.{location}" for process, location in state.locations.items()]))
    rows += [Row(line, GREY) for line in _lines(assignments(values))]
    return _Box(name, rows, {"fillcolor": PALE, "penwidth": "2"})


def _step(trace: Trace, index: int) -> _Box:
    step = trace.steps[index]
    cost = "" if step.cost is None else f", cost {spell(step.cost)}"
    rows = [Row(f"{index + 1}. at time {spell(step.time)}{cost}", bold=True)]
    if index == trace.loop:
        rows.append(Row("the loop starts here", PURPLE, bold=True))
    if step.channel:
        rows.append(Row(f"on {cut(step.channel, _LONGEST)}", BLUE))
    moves = list(map(move_text, step.moves))
    rows += [Row(cut(move, _LONGEST)) for move in at_most(moves, _MOST_LINES) or ["only time passes"]]
    rows += [Row(line, GREY) for line in _lines(changes(trace, index))]
    repeats = trace.loop is not None and index >= trace.loop
    if repeats and index == len(trace.steps) - 1:
        rows.append(Row(f"then step {(trace.loop or 0) + 1} again, for ever", PURPLE, bold=True))
    look = {"color": PURPLE, "penwidth": "1.6"} if repeats else {}
    return _Box(f"step{index + 1}", rows, look, f"wait {spell(step.delay)}" if step.delay else "")


def _boxes(trace: Trace) -> list[_Box]:
    for_ever = ["then waits for ever"] * trace._waits_for_ever
    if not trace.steps:
        return [_state("start", "start: no step is needed", trace.initial, *for_ever)]
    boxes = [_state("start", f"at time {spell(trace._start)}" if trace._start else "start", trace.initial)]
    for part in folded(trace):
        if isinstance(part, range):
            rows = [Row(f"{plural(len(part), 'step')} left out", GREY, bold=True)]
            boxes.append(_Box(f"fold{part.start + 1}", rows, {"style": "rounded,dashed"}))
        else:
            boxes.append(_step(trace, part))
    if trace.loop is None:
        last = trace.steps[-1]
        boxes.append(_state("end", f"end, at time {spell(last.time)}", last.state, *for_ever))
    return boxes
