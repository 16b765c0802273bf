"""Why an `E<>` fails: how near a run comes, and what stands in its way where it ends.

The run is real, and what is said of its end comes from the interpreter. That no run comes nearer is only said if the
search for it has ended with a proof.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from tacheck.base.errors import Error, RunError
from tacheck.language.typecheck.conditions import is_timed, logical
from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Evaluator
from tacheck.model.interpreter.semantics import Moment, location
from tacheck.model.network import Edge, Move, Process
from tacheck.model.runs.named import Trace, named
from tacheck.model.runs.run import Run
from tacheck.model.types import BOOL, WIDE
from tacheck.native.budget import LimitReached
from tacheck.verify import tuning
from tacheck.verify.analysis.cells import Cells, TooCostly
from tacheck.verify.analysis.effects import Effects
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.engines.guide import steps_to
from tacheck.verify.explain.blame import blame
from tacheck.verify.explain.blocked import blocked_edges
from tacheck.verify.explain.holds import time_limit
from tacheck.verify.explain.nearness import Nearness, Part, guard_of
from tacheck.verify.portfolio.decide import decide
from tacheck.verify.portfolio.known import Known
from tacheck.verify.portfolio.searcher import Searcher
from tacheck.verify.portfolio.turns import Account, finish, within
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import TRUE, Optimise, Question, Reach
from tacheck.verify.result import Blocked, Explanation

_MOST_NAMED, _MOST_BLOCKED, _MOST_TRIED = 3, 4, 12
_UNPROVEN = " that a short search finds"

OwnEdge = tuple[Process, Edge]


def how_near(searcher: Searcher, goal: c.Expr, opening: str) -> Explanation | None:
    """`opening` says that no run gets there."""
    with suppress(LimitReached, Error):
        parts = Nearness(searcher.network).conjuncts(goal)
        if not is_timed(goal) and Folder(searcher.network).value(goal) is not None:
            return None
        plain = [part for part in parts if not is_timed(part.written)]
        is_flat = len(parts) == 1 and not parts[0].is_graded  # then no state is nearer than the first
        question = Reach(TRUE) if is_flat else plain and Optimise(TRUE, Nearness.objective(plain))
        found = _search(searcher, question) if question else None
        if plain and not found and (start := _search(searcher, Reach(TRUE))):
            found = start._replace(proof=None)
        if found and found.run and _Ending(searcher, found.run).false(plain):
            ending = _at_the_obstacle(searcher, _Ending(searcher, found.run), plain)
            held = len(plain) - len(ending.false(plain))
            if found.proof and held and len(plain) == len(parts):
                opening += f" At most {held} of its {len(parts)} parts hold{'s' * (held == 1)} at a time."
            return _short_of(ending, plain, opening, f"The nearest{'' if found.proof else _UNPROVEN}")
        if found or not plain:
            return _out_of_time(searcher, parts, found.run if found else None, opening)
    return None


def _search(searcher: Searcher, question: Question) -> Conclusion | None:
    """With the best run that a little effort finds. Both a step of the search and its replay cost by the width."""
    known, found = Known(question), None
    share = tuning.USUAL_WIDTH / max(searcher.facts.width, tuning.USUAL_WIDTH)
    effort, usual = int(share * tuning.NEAREST_EFFORT), searcher.longest_run
    searcher.longest_run = max(share * tuning.NEAREST_STEPS, searcher.states / tuning.ACTION_EFFORT)
    with suppress(LimitReached):
        found = finish(within(effort, partial(decide, searcher, question, known=known), Account()))
    searcher.longest_run = usual
    found = found or Conclusion(known.run, None)
    return found if found.run and not found.run.error and not found.unbounded else None


def _floors(searcher: Searcher, tests: Iterable[c.Expr | c.Statement]) -> list[c.Expr]:
    """The clocks that must be large enough."""
    clocks = (e.right for e in tests if isinstance(e, c.Constraint) and e.right and not e.left)
    return [clock for clock in clocks if Folder(searcher.network).value(clock) is not None]


def _at_the_obstacle(searcher: Searcher, ending: _Ending, parts: list[Part]) -> _Ending:
    """A state that is as near and tells more: a clock that the next edge needs has got as far as it can, or a process
    has come to the edge that would change a value.
    """
    leaf, value = next(ending.false_leaves(ending.false(parts)[0])), ending.moment.evaluator().value
    same: list[c.Expr] = [
        c.Binary(c.NOWHERE, BOOL, "==", distance, c.Literal(c.NOWHERE, WIDE, value(distance)))
        for distance in (Nearness.objective(parts), leaf.distance)
    ]
    early = [own for own in ending.onward(leaf) if ending.is_early(*own)]
    writers = [] if leaf.place or early or any(ending.obstacles([leaf])) else ending.writers(leaf) or []
    question: Question
    if early and (clocks := _floors(searcher, c.walk(guard_of(*early[0])))):
        same.append(c.At(c.NOWHERE, BOOL, c.Owner(early[0][:1]), early[0][1].source))
        question = Optimise(logical(c.NOWHERE, "&&", same), clocks[0], maximises=True)
    elif away := [(p, edge.source) for p, edge in writers if ending.moment.cells[p.slot] != edge.source][:_MOST_NAMED]:
        there: list[c.Expr] = [c.At(c.NOWHERE, BOOL, c.Owner((process,)), source) for process, source in away]
        question = Reach(logical(c.NOWHERE, "&&", [*same, logical(c.NOWHERE, "||", there)]))
    else:
        return ending
    found = _search(searcher, question)
    if not (found and found.run):
        return ending
    better = _Ending(searcher, found.run, is_latest=isinstance(question, Optimise) and bool(found.best))
    if isinstance(question, Reach) and any(better.is_early(*own) for own in better.onward(leaf)):
        better = _at_the_obstacle(searcher, better, parts)
    return better if any(better.obstacles([leaf])) else ending


def _short_of(ending: _Ending, parts: list[Part], opening: str, nearest: str) -> Explanation:
    leaves, trace = [leaf for part in ending.false(parts) for leaf in ending.false_leaves(part)], ending.trace
    said = list(dict.fromkeys(map(ending.lack, leaves[:_MOST_NAMED])))
    said += [f"and {len(leaves) - _MOST_NAMED} more"] * (len(leaves) > _MOST_NAMED)
    count, time = sum(bool(step.moves) for step in trace.steps), trace.steps[-1].time if trace.steps else 0
    length = f"takes {count:,} step{'s' * (count != 1)}" if count else "stays at the start"
    blocked = tuple(islice(ending.obstacles(leaves[:_MOST_NAMED]), _MOST_BLOCKED))
    changers = "" if blocked else ending.changers(leaves[0])
    where = f"{nearest} {length}{f', until time {time}' * bool(time)}:"
    where = where if trace.steps or any(leaf.is_graded for leaf in leaves) else "At the start,"
    message = f"{opening} {where} {'; '.join(said)}.{changers}"
    return Explanation("unreachable", message + " In its way:" * bool(blocked), blocked, trace)


def _out_of_time(searcher: Searcher, parts: list[Part], run: Run | None, opening: str) -> Explanation | None:
    """All that reads no clock can hold, as it does at the end of the `run`."""
    timed = [part for part in parts if is_timed(part.written)]
    rest = logical(c.NOWHERE, "&&", [part.test for part in parts if not is_timed(part.written)] or [TRUE])
    if floors := [(part, clock) for part in timed for clock in _floors(searcher, [part.test])]:
        found = _search(searcher, Optimise(rest, floors[0][1], maximises=True))
        if found and found.run and found.best and found.proof:
            ending, name = _Ending(searcher, found.run), Folder(searcher.network).value(floors[0][1])
            if name is not None and ending.false([floors[0][0]]):
                where = "While the goal holds but for its clocks" if run else "In every run"
                limit = f"{'is at most' if found.best.attained else 'stays below'} {found.best.value}"
                cause = f": {time_limit(ending.moment)}" if ending.moment.delays.last.at < 1 else ""
                message = f"{opening} {where}, {searcher.network.clocks[name]} {limit}{cause}."
                return Explanation("unreachable", message, (), ending.trace)
    if run and (false := (ending := _Ending(searcher, run)).false(timed)):
        said = "; ".join(map(ending.lack, false[:_MOST_NAMED]))
        message = f"{opening} The rest of the goal can hold; at the end of one such run, {said}."
        return Explanation("unreachable", message, (), ending.trace)
    return None


class _Ending:
    """The last state of a run. If it `is_latest`, the clock that the next edge needs gets no further in any."""

    def __init__(self, searcher: Searcher, run: Run, *, is_latest: bool = False):
        self._semantics, self._network = searcher.semantics, searcher.network
        self.moment: Moment = searcher.semantics.at(run.final)
        self._run, self._is_latest = run, is_latest
        self._writers: dict[int, list[OwnEdge] | None] = {}  # by the identity of a part

    @property
    def trace(self) -> Trace:
        return named(self._network, self._run)

    def _evaluator(self, part: Part) -> Evaluator:
        evaluator = self.moment.evaluator()
        for variable, value in part.known.items():
            evaluator.bind(variable, value)
        return evaluator

    def false(self, parts: Sequence[Part]) -> list[Part]:
        return [part for part in parts if not self.moment.holds(part.written, 0, self._evaluator(part))]

    def false_leaves(self, part: Part) -> Iterator[Part]:
        """Of alternatives, the nearest."""
        if not part.parts:
            yield part
        elif part.needs_all:
            yield from (leaf for inner in self.false(part.parts) for leaf in self.false_leaves(inner))
        else:
            yield from self.false_leaves(min(part.parts, key=lambda own: self.moment.evaluator().value(own.distance)))

    def lack(self, part: Part) -> str:
        if part.place:
            process, goal = part.place
            here, there = location(process, self.moment.cells).name, process.template.locations[goal].name
            count = steps_to(process.template, goal)[self.moment.cells[process.slot]]
            if count >= len(process.template.locations):
                return f"{process.name} is in {here}, from which no edges lead to {there}"
            return f"{process.name} is in {here}, {count} edge{'s' * (count != 1)} short of {there}"
        indices = {variable.name: value for variable, value in part.known.items()}
        false = blame(part.written, self.moment, self._evaluator(part), indices)
        is_fixed = not is_timed(part.written) and self.writers(part) == []
        return f"{false}" + ", and no edge changes that" * is_fixed

    def writers(self, part: Part) -> list[OwnEdge] | None:
        """The edges that may change what it reads. None if that is not known."""
        if id(part) not in self._writers:
            self._writers[id(part)] = self._find_writers(part)
        return self._writers[id(part)]

    def changers(self, part: Part) -> str:
        """A sentence on where to look, for want of a blocked edge. An edge of like processes is named once."""
        if not (edges := {edge: process.template for process, edge in (not part.place and self.writers(part)) or ()}):
            return ""
        names = [
            f"{own.name} {own.locations[edge.source].name} -> {own.locations[edge.target].name} (line {edge.span.line})"
            for edge, own in edges.items()
        ]
        more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
        return f" Only {', '.join(names[:_MOST_NAMED])}{more} may change that."

    def _find_writers(self, part: Part) -> list[OwnEdge] | None:
        cells = Cells(self._network, Effects())
        with suppress(TooCostly):
            needs = cells.use(None, cells.of_value(part.test)).needs
            return [
                (process, edge)
                for process in self._network.processes
                for edge in process.template.edges
                if ((c.Space.STATE, process.slot) in needs and edge.source != edge.target)
                or needs & cells.use(process, *map(cells.of_update, edge.effects)).changes
            ]
        return None

    def obstacles(self, leaves: Sequence[Part]) -> Iterator[Blocked]:
        """The edges that would lead nearer but are blocked, and then those that they wait for on a channel."""
        wanted = list(dict.fromkeys(edge for leaf in leaves for edge in self.onward(leaf)))
        for process, edge in list(wanted):
            channels = c.roots(edge.channel) if edge.channel else []
            has_offer = any(offer.move[:2] == (process, edge) for offer in self.moment.offers)
            wanted += [
                (other, own)
                for other in (self._network.processes if has_offer else ())
                for own in other.template.leaving[self.moment.cells[other.slot]]
                if other is not process and own.channel and own.sends != edge.sends and c.roots(own.channel) == channels
            ]
        tried, said = list(dict.fromkeys(wanted))[:_MOST_TRIED], set()
        if tried and not self._is_latest and self.moment.transitions():  # then to wait is no obstacle
            tried = [own for own in tried if not self._only_waits(*own)]
        for blocked in blocked_edges(self.moment, dict.fromkeys(process for process, _ in tried), only=tried):
            if (written := (blocked.from_, blocked.to, blocked.line)) not in said:  # once for like processes
                said.add(written)
                yield blocked

    def _only_waits(self, process: Process, edge: Edge) -> bool:
        """For time to pass, or for another process to leave a committed location."""
        offers = [offer for offer in self.moment.offers if offer.move[:2] == (process, edge)]
        return self.is_early(process, edge) or bool(offers and not self.moment.respects_commitment(offers))

    def is_early(self, process: Process, edge: Edge) -> bool:
        """Whether its guard would hold after a longer delay than is possible."""
        windows = (
            self.moment.window(offer.bounds) for offer in self.moment.offers if offer.move[:2] == (process, edge)
        )
        return any(not window.is_empty and window.first > self.moment.delays.last for window in windows)

    def onward(self, part: Part) -> Iterator[OwnEdge]:
        """From where the processes are: towards the location; those that change the values, or else towards them."""
        if part.place:
            yield from self._towards(*part.place)
            return
        writers, cells = self.writers(part) or [], self.moment.cells
        at_hand = (own for own in writers if cells[own[0].slot] == own[1].source and self._would_help(part, *own))
        if helpful := list(islice(at_hand, _MOST_TRIED)):
            yield from helpful
        elif len({process for process, _ in writers}) <= _MOST_NAMED:  # among many, what holds up one tells nothing
            yield from (own for process, edge in writers for own in self._towards(process, edge.source))

    def _towards(self, process: Process, goal: int) -> Iterator[OwnEdge]:
        steps, here = steps_to(process.template, goal), self.moment.cells[process.slot]
        return ((process, edge) for edge in process.template.leaving[here] if steps[edge.target] < steps[here])

    def _would_help(self, part: Part, process: Process, edge: Edge) -> bool:
        """If its guard were ignored. An update that would fail, as by leaving a range, is what the guard is for."""
        for choice in range(min(edge.choices, 100)):
            try:
                cells, _ = self._semantics.update(self.moment.cells, (Move(process, edge, edge.selection(choice)),))
                if self._semantics.evaluator(cells).value(part.distance) < self.moment.evaluator().value(part.distance):
                    return True
            except RunError:
                return True
        return False
