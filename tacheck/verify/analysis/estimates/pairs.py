"""Which two facts can hold together, a fact being a local state or the value of a shared cell.

This is h² (Haslum and Geffner, "Admissible heuristics for optimal planning", 2000). An action is taken to be possible
if each two of the facts that it needs can hold together. What it gives can then hold with each fact that it leaves
alone, and that can hold with all that it needs. A set of facts is an integer with a bit for each.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Bound, Evaluator
from tacheck.model.network import Process
from tacheck.model.types import WIDE, Other
from tacheck.verify.analysis.estimates.ground import Act, Ground, Local, ceilings_in
from tacheck.verify.analysis.estimates.trees import NOTHING, Conjunct, TooLarge, Tree, Values, Work, conjuncts
from tacheck.verify.query.premise import without_clocks

T = TypeVar("T")

_MOST_FACTS = 20_000
_MOST_LEAVES = 2_000  # of one part of a target; one that has more is left out
_ACT_EFFORT, _PAIR_EFFORT = 8, 1


def bits(facts: int) -> Iterator[int]:
    while facts:
        yield (lowest := facts & -facts).bit_length() - 1
        facts ^= lowest


class Pairs:
    """After `build`: the actions that are possible, and `beside[f]`, the facts that can hold with the fact f."""

    def __init__(self, ground: Ground):
        self.ground = ground
        self._having = defaultdict[tuple[int, int], list[int]](list)  # the facts in which a cell has a value
        self._rivals = defaultdict[int, int](int)  # all the facts about a shared cell, or about the process at a slot
        count = 0
        for process, own in ground.locals.items():
            for local in own:
                count = max(count, local.number + 1)
                self._rivals[process.slot] |= 1 << local.number
                for pair in local.values.items():
                    self._having[pair].append(local.number)
        for cell, values in enumerate(ground.domains):
            for value in values if cell not in ground.owners and len(values) > 1 else ():
                self._having[cell, value].append(count)
                self._rivals[cell] |= 1 << count
                count += 1
        if count > _MOST_FACTS:
            raise TooLarge
        self.beside, self.acts = [0] * count, list[Act]()

    def _needed(self, sources: Sequence[Local], values: Values) -> list[tuple[list[int], int]]:
        """Of each list of facts one must hold. It comes with its set."""
        owners, moving = self.ground.owners, [source.process for source in sources]
        lists = [[source.number] for source in sources]
        for cell, value in values.items():
            if owners.get(cell) not in moving and (cell in owners or cell in self._rivals):
                lists.append(self._having[cell, value])
        return [(facts, sum(1 << fact for fact in facts)) for facts in lists]

    def _with_any(self, facts: Iterable[int]) -> int:
        found = 0
        for fact in facts:
            found |= self.beside[fact]
        return found

    def _with_all(self, needed: Sequence[tuple[list[int], int]]) -> int:
        """0 if they cannot hold together."""
        found = -1
        for facts, _ in needed:
            found &= self.beside[facts[0]] if len(facts) == 1 else self._with_any(facts)
        for _, together in needed:
            if not found & together:
                return 0
        return found

    def build(self) -> Work[None]:
        ground, beside, rules = self.ground, self.beside, []
        shared = [cell for cell in self._rivals if cell not in ground.owners]
        start = [local.number for local in ground.initial]
        start += [self._having[cell, ground.network.slots[cell].initial][0] for cell in shared]
        for fact in start:
            beside[fact] = sum(1 << each for each in start)
        for act in ground.acts:
            written = [cell for cell in act.post if cell in self._rivals]
            given = [target.number for target in act.targets]
            given += [self._having[cell, act.post[cell]][0] for cell in written if cell not in ground.owners]
            gone = sum(self._rivals[cell] for cell in written)
            rules.append((self._needed(act.sources, act.pre), given, sum(1 << fact for fact in given), ~gone))
        seen, has_grown, effort = [0] * len(rules), True, 3 * _ACT_EFFORT * len(rules)
        while has_grown:
            has_grown = False
            for number, (needed, given, together, kept) in enumerate(rules):
                if effort > 5_000:
                    yield effort
                    effort = 0
                effort += _ACT_EFFORT
                if (found := self._with_all(needed)) == seen[number]:
                    continue
                seen[number], after = found, found & kept | together
                for fact in given:
                    if new := after & ~beside[fact]:
                        beside[fact] |= new
                        has_grown, effort = True, effort + _PAIR_EFFORT * new.bit_count()
                        for other in bits(new):
                            beside[other] |= 1 << fact
        self.acts = [act for act, found in zip(ground.acts, seen, strict=True) if found]
        self.can_fail = any(self._with_all(self._needed(*fault)) for fault in ground.faults)

    def values_in(self, facts: int) -> dict[int, set[int]]:
        """Of the cells that some action changes."""
        found = defaultdict[int, set[int]](set)
        for (cell, value), own in self._having.items():
            found[cell].update([value] * any(facts >> fact & 1 for fact in own))
        return found

    # The target

    def at_target(self, target: c.Expr) -> tuple[int, dict[int, int]]:
        """The facts that can hold there, and the most that it allows each clock, as `ceilings_in` has it."""
        possible, ceilings = sum(1 << fact for fact, own in enumerate(self.beside) if own), dict[int, int]()
        for part in conjuncts(target):
            if isinstance(part.e, c.Constraint):
                limits = [ceilings_in([bound]) if bound else {} for _, bound in self._cases(_bound, part) or ()]
                for clock in set(limits[0]).intersection(*limits) if limits else ():
                    most = max(own[clock] for own in limits)
                    ceilings[clock] = min(most, ceilings.get(clock, most))
            for needed in [part, *self._terms_needed(part)]:
                if (cases := self._cases(_truth, needed)) is not None:
                    allowed = 0
                    for known, holds in cases:
                        allowed |= self._with_all(self._needed((), known)) if holds is not False else 0
                    possible &= allowed
        while possible != (fewer := self._tallied(self._consistent(possible))):
            possible = fewer
        return possible, ceilings

    def _cases(
        self, evaluate: Callable[[Conjunct, Evaluator], T], part: Conjunct
    ) -> list[tuple[Values, T | None]] | None:
        """None if there are too many."""
        tree = Tree(self.ground.network, self.ground.fixed, partial(evaluate, part))
        cases = list(islice(tree.cases(NOTHING, self.ground.choices(())), _MOST_LEAVES))
        return [(known, leaf.result) for known, leaf in cases] if len(cases) < _MOST_LEAVES else None

    def _terms_needed(self, part: Conjunct) -> Iterator[Conjunct]:
        """What `sum >= k` asks of each term, since the others give no more than their most."""
        e = part.e
        if not (part.positive and isinstance(e, c.Binary) and e.op in ("==", ">=", ">")):
            return
        terms = list(_terms(Conjunct(e.left, part.bound, True)))
        cases = [self._cases(_number, each) for each in (part._replace(e=e.right), *terms) if len(terms) > 1]
        values = [[value for _, value in own or () if value is not None] for own in cases]
        if values and all(values) and sum(max(map(abs, own)) for own in values) < 2**31:
            slack = sum(map(max, values[1:])) - min(values[0]) - (e.op == ">")
            for term, own in zip(terms, values[1:], strict=True):
                yield term._replace(e=e.but(op=">=", left=term.e, right=c.Literal(e.span, WIDE, max(own) - slack)))

    def _consistent(self, possible: int) -> int:
        for rivals in self._rivals.values():
            possible &= self._with_any(bits(possible & rivals))
        return possible

    def _tallied(self, possible: int) -> int:
        """A process must hold enough of a tally, and little enough, for the others to make up the rest."""
        for cell, held in self.ground.holdings.items():
            if not possible or cell not in self._rivals:
                continue
            amounts = defaultdict[Process, list[int]](list)
            for local, amount in held.items():
                amounts[local.process] += [amount] * (possible >> local.number & 1)
            if not all(amounts.values()):
                return 0
            initial = self.ground.network.slots[cell].initial
            totals = [value - initial for value in self.values_in(possible)[cell]] or [0]
            short = min(totals) - sum(map(max, amounts.values()))
            over = max(totals) - sum(map(min, amounts.values()))
            for local, amount in held.items():
                if not max(amounts[local.process]) + short <= amount <= min(amounts[local.process]) + over:
                    possible &= ~(1 << local.number)
        return possible


def _terms(whole: Conjunct) -> Iterator[Conjunct]:
    match whole.e:
        case c.Binary(op="+", left=left, right=right):
            for side in (left, right):
                yield from _terms(whole._replace(e=side))
        case c.Quantified(op="sum", variable=variable, values=values, body=body):
            for value in values:
                yield from _terms(Conjunct(body, {**whole.bound, variable: value}, True))
        case _:
            yield whole


def _bound_in(part: Conjunct, evaluator: Evaluator) -> Evaluator:
    for variable, value in part.bound.items():
        evaluator.bind(variable, value)
    return evaluator


def _number(part: Conjunct, evaluator: Evaluator) -> int:
    return _bound_in(part, evaluator).value(without_clocks(part.e) if part.e.type is Other.TIMED else part.e)


def _truth(part: Conjunct, evaluator: Evaluator) -> bool:
    return bool(_number(part, evaluator)) == part.positive


def _bound(part: Conjunct, evaluator: Evaluator) -> Bound:
    assert isinstance(part.e, c.Constraint)
    return _bound_in(part, evaluator).bound(part.e)
