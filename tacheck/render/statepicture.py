"""A state space as a picture for Graphviz."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from tacheck.model.interpreter.window import NOW, Window
from tacheck.render.diagram import Arrow, Box, diagram_dot, size_of_rows
from tacheck.render.dot import Row, label
from tacheck.render.lettering import BLUE, GREEN, GREY, INK, PURPLE, RED, at_most, cut, packed
from tacheck.render.moves import Name
from tacheck.render.stategraph import Labels, size_of
from tacheck.tools.simulate.names import Choice
from tacheck.tools.simulate.statespace import Link, Node, StateSpace

_LONGEST, _MOST_ITEMS = 48, 24
_PALETTE = BLUE, "#b45309", PURPLE, "#00798a", "#c2185b", "#6b6b00", "#5d4037", "#5c6bc0"
_FAINT, _NOTHING = "#767676", re.compile(r"\S+ = (0|false)")


def state_graph_dot(
    space: StateSpace, title: str, notes: Sequence[str], choice: Choice, goal: str = "", run: str = "shortest"
) -> str:
    """`goal` is the word with which to mark the goal states, and `run` says what kind of run leads to one."""
    labels, legend = Labels(space, choice), [size_of(space) + "."]
    is_timed = any(window not in (NOW, Window()) for window in space.links.values())
    is_uniform = is_timed and len(space.links) > 2 and bool(space.merging) and len(set(space.links.values())) == 1
    if is_uniform:
        legend.append(f"Each edge takes at least {next(iter(space.links.values())).first.at}.")
    elif is_timed and space.merging:
        legend.append("A time is the least from entering one node to entering the next.")
    elif is_timed and not space.ticks:
        legend.append("“wait” is the time spent in the state before the step.")
    legend += [f"Thick edges are a {run} run to a marked state."] * bool(space.run)
    legend += ["Dashed states may have more edges."] * any(node.cut for node in space.nodes)
    colours = _colours(labels)
    detours = _detours(space) if colours else set()
    can_leave = {link.source for link in space.links if link.action or link.way}
    # A location that is the same in every node says nothing, unless it is asked for or all that there is.
    every = (set(labels.places(number)) for number in range(len(space.nodes)))
    fixed = set.intersection(*every) if labels.variables and not choice.shown and len(space.nodes) > 1 else set()
    boxes = []
    for number, node in enumerate(space.nodes):
        rows = _node_rows(labels, number, goal, number in can_leave, fixed)
        boxes.append(Box(label(rows), size_of_rows(rows), _look(node, number, number in can_leave)))
    arrows, key = _arrows(labels, colours, detours, not is_uniform), []
    if detours:
        legend.append("A faint edge is one more way to its state, and is named by its colour:")
        key = [Row(cut(" ".join(name), _LONGEST), colour, 12, True) for name, colour in colours.items()]
    return diagram_dot(title, notes, legend, boxes, arrows, key)


def _look(node: Node, number: int, can_leave: bool) -> dict[str, str]:
    look = {"style": "rounded,filled,dashed"} if node.cut else {}
    if number == 0:
        look |= {"peripheries": "2", "color": INK}
    if node.deadlock and not can_leave:
        look |= {"color": RED, "fillcolor": "#fdecea", "penwidth": "2"}
    if node.goal:
        look |= {"color": GREEN, "fillcolor": "#e3f4e6", "penwidth": "2.6"}
    return look


def _lines(items: list[str]) -> list[str]:
    shown = at_most([cut(item, _LONGEST) for item in items], _MOST_ITEMS)
    return packed(shown, 36 if len(shown) > 5 else 0)


def _node_rows(labels: Labels, number: int, goal: str, can_leave: bool, fixed: set[str]) -> list[Row]:
    node = labels.space.nodes[number]
    rows = [Row("START", size=9, bold=True)] * (number == 0) + [Row(goal.upper(), GREEN, 9, True)] * node.goal
    may_go_on = can_leave or node.cut or labels.space.merging
    rows += [Row("CAN DEADLOCK" if may_go_on else "DEADLOCK", RED, 9, True)] * node.deadlock
    rows += [Row(line, bold=True) for line in _lines([at for at in labels.places(number) if at not in fixed])]
    values = labels.values(number)
    owner = values[0].partition(".")[0] if len(values) > 1 else ""
    if owner and all(value.startswith(f"{owner}.") for value in values):
        values = [f"{owner}:", *(value.removeprefix(f"{owner}.") for value in values)]
    rows += [Row(line, _FAINT if _NOTHING.fullmatch(line) else INK) for line in _lines(values)]
    return rows or [Row(str(number), GREY)]


def _colours(labels: Labels) -> dict[Name, str]:
    """Where edges are many and their names few, each name has a colour, by which to find a label's edge."""
    names = sorted(set(map(labels.action, labels.space.links)))
    is_woven = len(labels.space.links) > 2 * len(labels.space.nodes)
    return dict(zip(names, _PALETTE, strict=False)) if is_woven and 1 < len(names) <= len(_PALETTE) else {}


def _detours(space: StateSpace) -> set[Link]:
    """All edges but the marked run and one shortest way to each other node; or none, if their times need labels."""
    from networkx import DiGraph, bfs_edges

    if len(set(space.links.values())) > 1:
        return set()
    on_run = {link.target for link in space.run}
    tree = set(bfs_edges(DiGraph([link[:2] for link in space.links]), 0))
    return {link for link in space.links if link[:2] not in tree or link.target in on_run} - set(space.run)


def _arrows(labels: Labels, colours: Mapping[Name, str], detours: set[Link], shows_times: bool) -> list[Arrow]:
    """An edge back that reads the same shares the arrow."""
    space = labels.space
    arrows: dict[Link, Arrow] = {}
    single: dict[tuple[int, int, tuple[Row, ...]], Link] = {}
    for link in dict.fromkeys([*space.run, *space.links]):
        window, name = space.links[link], labels.action(link)
        colour = colours.get(name, BLUE if link.action or link.way else GREY)
        if link in detours:
            arrows[link] = Arrow(link.source, link.target, [], colour=f"{colour}60")
            continue
        rows = [Row(cut(line, _LONGEST), colour) for line in at_most(list(name), 6)]
        if shows_times and not space.ticks and window != Window():
            rows.append(Row(str(window) if link.way else "at once" if window == NOW else f"wait {window}", GREY, 10))
        opposite = single.pop((link.target, link.source, tuple(rows)), None) if link not in space.run else None
        if opposite and link.source != link.target:
            arrows[opposite] = arrows[opposite]._replace(heads=2)
            continue
        single[link.source, link.target, tuple(rows)] = link
        if steps := [str(number) for number, taken in enumerate(space.run, 1) if taken == link]:
            rows.insert(0, Row(f"step {', '.join(at_most(steps, 4))}", GREEN, 10, True))
        arrows[link] = Arrow(link.source, link.target, rows, is_bold=bool(steps), colour=colours.get(name))
    return list(arrows.values())
