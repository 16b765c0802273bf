"""A puzzle's situations and crossings, as a textbook draws them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tacheck.apps.puzzles.plan import Plan, far_banks
from tacheck.apps.puzzles.search import Puzzle, loaded_model
from tacheck.language.loading import formula_of
from tacheck.render.diagram import Arrow, Box, diagram_dot, size_of_rows
from tacheck.render.dot import Row, label
from tacheck.render.lettering import GREEN, GREY, INK, at_most, wrapped
from tacheck.render.stategraph import named_states
from tacheck.render.text import plural
from tacheck.tools.batch import Verifier
from tacheck.tools.simulate import DEFAULT_STATES
from tacheck.tools.simulate.graphs import folding_of, state_space
from tacheck.verify.query.options import Options

if TYPE_CHECKING:
    from networkx import Graph

_WATER, _LIT = "#9cc7e8", ' bgcolor="#fff1c2"'
_BANKS = (
    '<<table border="0" cellspacing="0" cellpadding="3">{}<tr><td{} width="{width:.0f}">{}</td>'
    f'<td bgcolor="{_WATER}" width="7"></td><td{{}} width="{{width:.0f}}">{{}}</td></tr></table>>'
)


class Situation(NamedTuple):
    far: frozenset[tuple[str, int]]
    is_across: bool  # the torch or the boat


class Line(NamedTuple):
    """A crossing and its reverse. `steps` are its numbers in the plan, which takes it from `source` first."""

    source: int
    target: int
    who: str
    duration: int
    steps: list[int]
    is_one_way: bool


class PuzzleGraph:
    def __init__(self, puzzle: Puzzle, plan: Plan | None, options: Options):
        self._puzzle, self._plan, verifier = puzzle, plan, Verifier(loaded_model(puzzle))
        at_rest = folding_of(verifier.system, formula_of(puzzle.at_rest), [])
        self._space = state_space(verifier, DEFAULT_STATES, options, folding=at_rest, shows_deadlocks=False)
        banks = map(puzzle.situation, named_states(self._space))
        self._situations = [Situation(frozenset((+far).items()), is_across) for far, is_across in banks]
        self._lines = list(self._find_lines())

    @property
    def notes(self) -> list[str]:
        cut = [f"Cut at {len(self._situations):,} situations: the puzzle has more."] * bool(self._space.caveats)
        return [f"{plural(len(self._situations), 'situation')}, {plural(len(self._lines), 'crossing')}.", *cut]

    def _far(self, node: int) -> Counter[str]:
        return Counter(dict(self._situations[node].far))

    def _find_lines(self) -> Iterator[Line]:
        numbers = {situation: number for number, situation in enumerate(self._situations)}
        crossings, steps, before = self._plan.crossings if self._plan else (), dict[tuple[int, int], list[int]](), 0
        for step, (crossing, far) in enumerate(zip(crossings, far_banks(crossings), strict=True), 1):
            after = numbers.get(Situation(frozenset(far.items()), crossing.forward), -1)
            steps.setdefault((before, after), []).append(step)
            before = after
        times = {(link.source, link.target): link.way.time for link in self._space.links if link.way}
        for (source, target), time in times.items():
            own, back = (source, target), (target, source)
            if back not in times or (own in steps, target) > (back in steps, source):
                who = self._puzzle.spell(
                    (self._far(source) - self._far(target)) + (self._far(target) - self._far(source))
                )
                yield Line(source, target, who, time, steps.get(own, []), back not in times)

    def _banks(self, node: int) -> tuple[str, str]:
        return self._puzzle.spell(self._puzzle.party - self._far(node)), self._puzzle.spell(self._far(node))

    def _is_goal(self, node: int) -> bool:
        return self._far(node) == +self._puzzle.party

    def networkx(self) -> Graph[int]:
        """docs/puzzles.md lists the attributes."""
        from networkx import Graph

        graph: Graph[int] = Graph(complete=not self._space.caveats)
        for node, situation in enumerate(self._situations):
            near, far = self._banks(node)
            data = {"near": near, "far": far, self._puzzle.vehicle: "far" if situation.is_across else "near"}
            graph.add_node(node, label=f"{near} | {far}", **data, initial=node == 0, goal=self._is_goal(node))
        for line in self._lines:
            graph.add_edge(line.source, line.target, label=line.who, duration=line.duration, plan=bool(line.steps))
        return graph

    def dot(self) -> str:
        puzzle, plan = self._puzzle, self._plan
        legend = [*self.notes, f"The near bank is on the left; the {puzzle.vehicle} is on the shaded one."]
        legend.append("A line says who crosses, either way, and how long that takes.")
        if plan:
            legend.append(f"Bold: {'the best' if plan.is_best else 'a'} plan, which takes {plan.total}.")
        banks = [[_rows(bank) for bank in self._banks(node)] for node in range(len(self._situations))]
        wide = 8 + max(size_of_rows(rows)[0] for pair in banks for rows in pair)
        boxes = [self._box(node, near, far, wide) for node, (near, far) in enumerate(banks)]
        return diagram_dot(puzzle.introduce(), [], legend, boxes, list(map(_arrow, self._lines)))

    def _box(self, node: int, near: list[Row], far: list[Row], wide: float) -> Box:
        look = {"style": "filled,dashed" if self._space.nodes[node].cut else "filled", "margin": "0.03"}
        words = ["START"] * (node == 0) + ["GOAL"] * self._is_goal(node)
        look |= {"color": GREEN if self._is_goal(node) else INK, "penwidth": "2.2"} if words else {}
        heading = label([Row(", ".join(words), look.get("color", INK), 9, True)], "center")[1:-1]
        heading = f'<tr><td colspan="3">{heading}</td></tr>' if words else ""
        left, right = ("", _LIT) if self._situations[node].is_across else (_LIT, "")
        cells = [label(rows, "center")[1:-1] for rows in (near, far)]
        text = _BANKS.format(heading, left, cells[0], right, cells[1], width=wide)
        return Box(text, (2 * wide, 13 * max(len(near), len(far))), look)


def _rows(names: str, colour: str = INK, size: int = 11, *, bold: bool = False) -> list[Row]:
    lines = at_most([line for name in names.split(", ") for line in wrapped(name, 16)], 8)
    return [Row(line, colour, size, bold) for line in lines]


def _arrow(line: Line) -> Arrow:
    colour, bold = (GREEN, True) if line.steps else (GREY, False)
    rows = _rows(line.who, colour, 10, bold=bold)
    rows[-1] = rows[-1]._replace(text=f"{rows[-1].text} ({line.duration})")
    heads = int(bool(line.steps) or line.is_one_way)
    return Arrow(line.source, line.target, rows, bold, heads)
