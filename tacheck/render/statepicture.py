"""A state space as a picture for Graphviz."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tacheck.model.interpreter.window import NOW, Window
from tacheck.render.diagram import Arrow, Box, diagram_dot, size_of_rows
from tacheck.render.dot import Row, label
from tacheck.render.lettering import BLUE, GREEN, GREY, INK, RED, at_most, cut, packed
from tacheck.render.stategraph import Labels, size_of
from tacheck.tools.simulate.names import Choice
from tacheck.tools.simulate.statespace import Link, Node, StateSpace

_LONGEST, _MOST_ITEMS = 48, 24
_FAINT, _NOTHING = "#767676", re.compile(r"\S+ = (0|false)")


def state_graph_dot(
    space: StateSpace, title: str, notes: Sequence[str], choice: Choice, goal: str = "", run: str = "shortest"
) -> str:
    """`goal` is the word with which to mark the goal states, and `run` says what kind of run leads to one."""
    labels, legend = Labels(space, choice), [size_of(space) + "."]
    is_timed = any(window not in (NOW, Window()) for window in space.links.values())
    if is_timed and space.merging:
        legend.append("A time is the least from entering one node to entering the next.")
    elif is_timed and not space.ticks:
        legend.append("“wait” is the time spent in the state before the step.")
    legend += [f"Thick edges are a {run} run to a marked state."] * bool(space.run)
    legend += ["Dashed states may have more edges."] * any(node.cut for node in space.nodes)
    can_leave = {link.source for link in space.links if link.action or link.way}
    boxes = []
    for number, node in enumerate(space.nodes):
        rows = _node_rows(labels, number, goal, number in can_leave)
        boxes.append(Box(label(rows), size_of_rows(rows), _look(node, number)))
    return diagram_dot(title, notes, legend, boxes, _arrows(labels))


def _look(node: Node, number: int) -> dict[str, str]:
    look = {"style": "rounded,filled,dashed"} if node.cut else {}
    if number == 0:
        look |= {"peripheries": "2", "color": INK}
    if node.deadlock:
        look |= {"color": RED, "fillcolor": "#fdecea", "penwidth": "2"}
    if node.goal:
        look |= {"color": GREEN, "fillcolor": "#e3f4e6", "penwidth": "2.6"}
    return look


def _lines(items: list[str]) -> list[str]:
    shown = at_most([cut(item, _LONGEST) for item in items], _MOST_ITEMS)
    return packed(shown, 36 if len(shown) > 5 else 0)


def _node_rows(labels: Labels, number: int, goal: str, can_leave: bool) -> list[Row]:
    node = labels.space.nodes[number]
    rows = [Row("START", size=9, bold=True)] * (number == 0) + [Row(goal.upper(), GREEN, 9, True)] * node.goal
    may_go_on = can_leave or node.cut or labels.space.merging
    rows += [Row("CAN DEADLOCK" if may_go_on else "DEADLOCK", RED, 9, True)] * node.deadlock
    rows += [Row(line, bold=True) for line in _lines(labels.places(number))]
    values = labels.values(number)
    owner = values[0].partition(".")[0] if len(values) > 1 else ""
    if owner and all(value.startswith(f"{owner}.") for value in values):
        values = [f"{owner}:", *(value.removeprefix(f"{owner}.") for value in values)]
    rows += [Row(line, _FAINT if _NOTHING.fullmatch(line) else INK) for line in _lines(values)]
    return rows or [Row(str(number), GREY)]


def _arrows(labels: Labels) -> list[Arrow]:
    """An edge back that reads the same shares the arrow."""
    space = labels.space
    arrows: dict[Link, Arrow] = {}
    single: dict[tuple[int, int, tuple[Row, ...]], Link] = {}
    for link in dict.fromkeys([*space.run, *space.links]):
        window, colour = space.links[link], BLUE if link.action or link.way else GREY
        rows = [Row(cut(line, _LONGEST), colour, 10) for line in at_most(labels.action(link), 6)]
        if not space.ticks and window != Window():
            rows.append(Row(str(window) if link.way else "at once" if window == NOW else f"wait {window}", GREY, 10))
        opposite = single.pop((link.target, link.source, tuple(rows)), None) if link not in space.run else None
        if opposite and link.source != link.target:
            arrows[opposite] = arrows[opposite]._replace(heads=2)
            continue
        single[link.source, link.target, tuple(rows)] = link
        if steps := [str(number) for number, taken in enumerate(space.run, 1) if taken == link]:
            rows.insert(0, Row(f"step {', '.join(at_most(steps, 4))}", GREEN, 10, True))
        arrows[link] = Arrow(link.source, link.target, rows, is_bold=bool(steps))
    return list(arrows.values())
