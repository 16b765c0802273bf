"""The searches for plans, and the bounds that they use, against an exhaustive search on the interpreter."""

import heapq
import random
from collections import Counter, defaultdict
from contextlib import contextmanager
from fractions import Fraction
from functools import cache
from itertools import combinations, count, product
from math import inf
from unittest.mock import patch

import networkx as nx

from support.differential import top_of
from support.networks import FEATURES, Network, spell
from support.oracle import TooLarge
from support.shops import Ferry, Shop, with_prices
from support.subject import Subject
from tacheck.base.errors import RunError
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.runs.prices import price_of, rate_at
from tacheck.native.jit.memory import I32, Arena
from tacheck.native.jit.tiers import Kernel
from tacheck.native.kernel.grid import Grid
from tacheck.native.kernels import sources_of
from tacheck.verify import tuning
from tacheck.verify.analysis.bounds import ClockBounds
from tacheck.verify.analysis.estimates.potentials import potentials
from tacheck.verify.analysis.estimates.study import study
from tacheck.verify.engines.plans.kernel.estimate import estimate
from tacheck.verify.engines.plans.kernel.nodes import Node, State
from tacheck.verify.engines.plans.tables import new_tables
from tacheck.verify.portfolio import decide
from tacheck.verify.portfolio.known import Known
from tacheck.verify.query.question import Reach
from tacheck.verify.query.spec import Reduction, Spec
from tacheck.verify.result import Verdict

ROWS = "earliest times", "beams", "best first", "closed first", "priced regions"
_FINER = 3  # points to the unit, of the grid on which a strict model is searched too


class Graph:
    """Of whole delays. States are alike if their clocks, and the differences of those, are so up to `top`."""

    def __init__(self, subject, top, most=3000):
        network, facts = subject.system.network, subject.verifier.prepared.facts
        self.semantics, self.states, self.entering, self.fails = Semantics(network), [], defaultdict(list), False
        compared = {x for atom in facts.usage.atoms for x in (*atom.left, *atom.right)}
        compared |= {x for x, name in enumerate(network.clocks) if name in ("x1", "x", "y") or "." in name}
        pairs = list(combinations(compared, 2)) * any(atom.is_diagonal for atom in facts.usage.atoms)
        numbers = {}

        def number_of(state):
            cells = tuple(value for slot, value in enumerate(state.cells) if slot not in network.counters)
            gaps = (max(min(state.clocks[x] - state.clocks[y], top + 1), -top - 1) for x, y in pairs)
            key = cells, *(min(state.clocks[x], top + 1) for x in compared), *gaps
            if numbers.setdefault(key, len(numbers)) == len(self.states):
                self.states.append(state)
            return numbers[key]

        number_of(self.semantics.initial())
        for source, state in enumerate(self.states):
            if len(self.states) > most:
                raise TooLarge
            moment = self.semantics.at(state)
            for way in (way for way in moment.transitions() if way.window.admits(0)):
                price = price_of(self.semantics, state.cells, way.action)
                self.entering[number_of(moment.after(0, way))].append((source, 0, price))
            if moment.delays.admits(1):
                self.entering[number_of(moment.after(1))].append((source, 1, rate_at(self.semantics, state.cells)))
            self.fails |= any(fault.window.admits(0) for fault in moment.faults)

    def needs(self, target, *, is_priced, scale=1):
        """From each state that can get there. On a grid that is `scale` times finer, in its parts."""
        ties = count()
        waiting = [(0, next(ties), n) for n, state in enumerate(self.states) if self.semantics.at(state).holds(target)]
        found = {}
        while waiting:
            need, _, number = heapq.heappop(waiting)
            if number not in found:
                found[number] = need
                for source, time, price in self.entering[number]:
                    heapq.heappush(
                        waiting, (need + (price * (1 if time else scale) if is_priced else time), next(ties), source)
                    )
        return found


@cache
def _kernel():
    return Kernel("estimate", [estimate], sources_of([estimate]))


def finished(work):
    try:
        while True:
            next(work)
    except StopIteration as done:
        return done.value


def estimates_of(subject, target, *, is_priced):
    """And a function that gives the bound on the cost or time from a state, as the kernel works it out."""
    facts, arena = subject.verifier.prepared.facts, Arena()
    forgotten = facts.forgotten(Spec(Reach(target), reductions=Reduction.SCRATCH))
    estimates, clocks = finished(study(facts, target, forgotten, is_priced=is_priced)), len(facts.network.clocks)
    bounds = ClockBounds(1, list(range(clocks)), {}, {}, {}, set(), 0, {}, 0, None, False)
    tables = new_tables(arena, estimates, arena.new(Grid, shift=1, unit=1), bounds, forgotten)
    tables.is_priced = is_priced
    own = arena.new(State, node=arena.new(Node), lower=arena.numbers([2**40] * clocks))

    def bound(state):
        temporary = Arena()
        own.cells, own.clocks = temporary.numbers(state.cells, I32), temporary.numbers(2 * x for x in state.clocks)
        return tables.cost if _kernel()[estimate](tables, own) and arena else inf

    return estimates, bound


@contextmanager
def only_plans(rows):
    """They take short turns, and whatever they prove on the way is in the list."""
    table, bounds, note = [row for row in decide.TABLE if row.name in rows], [], Known.note_bound

    def note_bound(known, bound):
        bounds.append(bound.best.value)
        note(known, bound)

    with (
        patch.object(decide, "TABLE", table),
        patch.object(Known, "note_bound", note_bound),
        patch.multiple(tuning, SEARCH_TURNS=(300, 1.5), SIDE_EFFORT=0),
    ):
        yield bounds


class _Trial:
    def __init__(self, seed, text, top):
        self.rng, self.text, self.top, self.counts = random.Random(seed), text, top, Counter()
        self.subject = Subject(spell(text))
        self.graph, self._about = Graph(self.subject, top), f"seed {seed}\n{self.subject.text}\n"

    def ask(self, goal):
        network, target = self.subject.system.network, self.subject.query(f"E<> {spell(goal)}").target
        for is_priced in (False, True) if network.has_prices else (False,):
            needs = self.graph.needs(target, is_priced=is_priced)
            self._check_bounds(goal, target, needs, is_priced)
            whole, start = (
                needs.get(0, inf),
                0 if is_priced else network.clock_starts.get(network.clocks.index("now"), 0),
            )
            formula = f"inf{{{spell(goal)}}}: {'cost' if is_priced else 'now'}"
            self._check_answers(formula, whole + start, self._finer(goal, is_priced, whole) + start)
            if not is_priced and whole < inf:
                for limit in (whole + start - 1, whole + start):
                    self._check_deadline(f"E<> ({spell(goal)}) && now <= {limit}", limit == whole + start)

    def _finer(self, goal, is_priced, whole):
        if not any(sign in self.text.replace("->", "") + goal for sign in ("> ", "< ", "broadcast")):
            return whole
        try:
            finer = Subject(spell(self.text, _FINER))
            target, graph = finer.query(f"E<> {spell(goal, _FINER)}").target, Graph(finer, self.top * _FINER)
        except TooLarge:
            return whole
        self.graph.fails |= graph.fails
        return (
            Fraction(need, _FINER)
            if (need := graph.needs(target, is_priced=is_priced, scale=_FINER).get(0)) is not None
            else inf
        )

    def _check_bounds(self, goal, target, needs, is_priced):
        estimates, bound = estimates_of(self.subject, target, is_priced=is_priced)
        if estimates is None:
            self.counts["without bounds"] += 1
            return
        assert estimates.can_fail or not self.graph.fails, f"{self._about}a failure is missed"
        for number, need in needs.items():
            own = bound(state := self.graph.states[number])
            assert own <= need, f"{self._about}{goal}, {is_priced=}: {state} needs {need}, but its bound is {own}"
            self.counts["bounds"] += 1
            self.counts["exact bounds above 0"] += 0 < own == need
        self.counts.update(["with resources"] * bool(estimates.debts) + ["with a balance"] * bool(estimates.balance))

    def _check_answers(self, formula, whole, finer):
        """A run shows that the optimum is no higher, so what is left to check is that none is lower."""
        some = self.rng.choice([["earliest times", "beams"], ["best first", "closed first", "priced regions"]])
        for rows, time in ((ROWS, "dense"), (some, "dense"), (ROWS, "integer")):
            with only_plans(rows) as bounds:
                result = self.subject.check(formula, time=time)
            about = f"{self._about}{formula} by {rows}, {time}: {whole=} {finer=} {bounds=}\n{result}"
            if isinstance(result.error, RunError):
                self.counts["failures"] += 1
                continue
            assert not result.error and all(bound <= finer for bound in bounds), about
            if result.verdict is Verdict.UNKNOWN:
                is_decidable = "' == 0" not in self.text and "' == (" not in self.text and formula.endswith("cost")
                assert not (is_decidable and rows is ROWS), about
                self.counts["open"] += 1
                continue
            (value,) = result.values
            least, end = inf if value.value is None else value.value, result.trace and result.trace.steps[-1:]
            assert time == "dense" or least == whole, about
            assert not result.dense or least < finer or (least == finer and (value.attained or finer == inf)), about
            if end:
                reached = end[0].cost if formula.endswith("cost") else end[0].state.clocks["now"]
                assert reached == least if value.attained else least < reached < least + 1, about
            assert least == inf or result.trace, about
            self.counts[result.search] += 1
            self.counts["not attained"] += least < inf and not value.attained
            self.counts["attained between ticks"] += value.attained and least < whole

    def _check_deadline(self, formula, is_met):
        with only_plans(ROWS):
            result = self.subject.check(formula, time="integer")
        if result.verdict in (Verdict.SATISFIED, Verdict.NOT_SATISFIED):
            assert (result.verdict is Verdict.SATISFIED) == is_met, f"{self._about}{formula}\n{result}"
            self.counts["deadlines"] += 1


def _against(seed, text, goals, top):
    try:
        trial = _Trial(seed, text, top)
        for goal in goals:
            trial.ask(goal)
    except TooLarge:
        return Counter(skipped=1)
    return trial.counts


def against_shops(seed):
    shop = Shop(seed)
    return _against(seed, shop.model, [shop.goal], 7 if "now <=" in shop.model else 4)


def against_ferries(seed):
    ferry = Ferry(seed)
    return _against(seed, ferry.model, [ferry.goal], 4)


def against_priced_networks(seed):
    """With any features of the language."""
    rng = random.Random(seed)
    network = Network(seed, {feature for feature in FEATURES if rng.random() < 0.25} - {"untimed", "wrapping"})
    goals = [network.place(), f"{network.place()} && {network.place()}", f"{network.place()} && n == 1"]
    return _against(seed, f"clock now;{with_prices(network.xta(), rng)}", goals, top_of(network))


def against_episodes(seed):
    """Each changes a few cells at once, so that the best mix of them often has fractions."""
    rng, costs, graph = random.Random(seed), {}, nx.MultiDiGraph()
    cells = range(rng.randint(3, 6))
    finals = [rng.choice([{1}, {1}, {1}, {2}, {1, 2}, {0, 1}]) for _ in cells]
    for _ in range(rng.randint(8, 30)):
        chosen = rng.sample(cells, rng.choice([1, 2, 2, 2, 3]))
        change = frozenset((cell, *rng.choice([(0, 1), (0, 1), (0, 1), (1, 0), (1, 2), (0, 2)])) for cell in chosen)
        costs[change] = rng.randint(0, 9) + 9 * (len(change) == 1)
    found = finished(potentials(costs, lambda fact: fact[1] == 0, lambda fact: fact[1] in finals[fact[0]]))
    for state, change in product(product(range(3), repeat=len(cells)), costs):
        if all(state[cell] == old for cell, old, _ in change):
            after = dict(enumerate(state)) | {cell: new for cell, _, new in change}
            graph.add_edge(tuple(after.values()), state, weight=costs[change])
    graph.add_nodes_from(ends := set(product(*finals)))
    counts = Counter()
    for state, need in nx.multi_source_dijkstra_path_length(graph, ends).items():
        loss = found.losses[sum(found.residues.get(fact, 0) for fact in enumerate(state)) % len(found.losses)]
        bound = sum(found.values.get(fact, 0) for fact in enumerate(state)) + loss
        assert bound <= need * found.scale, f"seed {seed}: {state} needs {need}, but {found}"
        counts.update(["bounds", *["exact with a loss"] * (loss > 0 and bound > (need - 1) * found.scale)])
    return counts
