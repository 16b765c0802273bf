"""Networks aimed at the arguments for stopwatches: punctuality, one processor and slipping.

Each is built round a hidden run with fractional delays, whose guards are the tightest whole bounds that it meets. So
its goal is reachable, though often not with whole delays; and with one bound moved it is often just not.
"""

import random
from collections import Counter
from fractions import Fraction
from math import ceil, floor

from support.defaults import against_a_fine_grid
from support.networks import spell
from support.subject import Subject
from tacheck.model.runs.path import Outcome
from tacheck.verify.portfolio.table import TABLE
from tacheck.verify.query.spec import Reduction, Relaxation, Spec
from tacheck.verify.result import Verdict

STYLES = ("one processor", "two run at once", "a free clock", "punctual", "strict", "outranked")
ROWS = ("whole delays", "offsets", "closed offsets", "slipping")
_STOPPED = "' == 0"
# Its edge is never possible. If the bound were closed, it would always be, and P could do nothing.
_OUTRANKED = "process Q() { clock z; state a { z < @30@ }; init a; trans a -> a { assign z = @30@; }; }\nsystem P < Q;"
_ORDINARY, _STOPWATCHES = ("t", "p"), ("u", "v")


class HiddenRun:
    """t is never set, and p only when t is whole and tested for it, unless the style frees it."""

    def __init__(self, seed, style, *, moved=False):
        self.random = rng = random.Random(seed)
        self.style, self.values = style, dict.fromkeys((*_ORDINARY, *_STOPWATCHES), Fraction(0))
        self.invariants, self.guards, self.updates = [], [], []
        points = 1 if style == "punctual" and rng.random() < 0.7 else rng.choice([2, 2, 2, 2, 3])
        for _ in range(rng.randint(5, 10)):
            self._step(Fraction(rng.choice([0, 1, 1, 1, 1, 1, 2]), points))
        self.top = ceil(self.values["t"]) + 1
        if moved and (atoms := [(guard, at) for guard in self.guards for at in range(len(guard))]):
            guard, at = rng.choice(atoms)
            clock, op, bound = guard[at]
            guard[at] = rng.choice([(clock, op, bound + (1 if ">" in op else -1)), (clock, op[0], bound)])

    def _step(self, delay):
        rng, values = self.random, self.values
        running = rng.sample(_STOPWATCHES, rng.choice([0, 1, 1, 1, *[2, 2] * (self.style == "two run at once")]))
        for clock in (*_ORDINARY, *running):
            values[clock] += delay
        guard = [atom for clock in values for atom in self._bounds(clock)]
        is_pinned = ("t", "<=", values["t"]) in guard and ("t", ">=", values["t"]) in guard
        may_set = [*_STOPWATCHES, *["p"] * (is_pinned or self.style == "a free clock")]
        updates = [clock for clock in may_set if rng.random() < (0.4 if clock == "p" else 0.08)]
        values |= dict.fromkeys(updates, Fraction(0))
        ceilings = [atom for atom in guard if "<" in atom[1] and rng.random() < 0.5]
        self.invariants.append((ceilings, [clock for clock in _STOPWATCHES if clock not in running]))
        self.guards.append(guard)
        self.updates.append(updates)

    def _bounds(self, clock):
        rng, value = self.random, self.values[clock]
        if value % 1 == 0:
            is_tested = rng.random() < (0.9 if self.style == "punctual" and clock == "t" else 0.85)
            return [(clock, "<=", int(value)), (clock, ">=", int(value))] * is_tested
        equal = "" if self.style in ("strict", "outranked") and rng.random() < 0.4 else "="
        return [
            atom
            for atom in ((clock, f"<{equal}", ceil(value)), (clock, f">{equal}", floor(value)))
            if rng.random() < 0.3
        ]

    def xta(self):
        def condition(atoms, rest=()):
            return " && ".join([*(f"{clock} {op} @{max(bound, 0)}@" for clock, op, bound in atoms), *rest]) or "true"

        places = [
            f"l{at} {{ {condition(atoms, [clock + _STOPPED for clock in stopped])} }}"
            for at, (atoms, stopped) in enumerate(self.invariants)
        ]
        edges = [
            f"l{at} -> l{at + 1} {{ guard {condition(guard)}; assign {' = 0, '.join([*updates, 'n'])} = 0; }}"
            for at, (guard, updates) in enumerate(zip(self.guards, self.updates, strict=True))
        ]
        last, trans = f"l{len(places)}", ",\n  ".join(edges)
        body = f"state {', '.join(places)}, {last};\n urgent {last}; init l0;\n trans {trans};"
        system = _OUTRANKED if self.style == "outranked" else "system P;"
        return f"clock t, p, u, v; int[0,1] n;\nprocess P() {{ {body} }}\n{system}"

    @property
    def goal(self):
        return f"P.l{len(self.guards)}"

    def queries(self):
        rng, goal = self.random, self.goal
        bounds = [f"{x} {rng.choice(['<', '>', '<=', '>='])} @{round(self.values[x])}@" for x in rng.sample("tpuv", 2)]
        measured = [f"{kind}{{{goal}}}: {rng.choice('tpuv')}" for kind in ("sup", "inf")]
        return [f"E<> {goal}", f"E<> {goal} && {bounds[0]}", f"E<> {goal} && {' && '.join(bounds)}", *measured]


def alone(row):
    """The options under which that row is not forestalled by a search that finds the run."""
    return {"without": frozenset(each.name for each in TABLE) - {"whole delays", row}}


def against_a_hidden_run(seed):
    """No argument may prove that the run is not there, or that none gets as far as it does."""
    network, counts = HiddenRun(seed, STYLES[seed % len(STYLES)]), Counter()
    subject, clock = Subject(spell(network.xta())), network.random.choice("tpuv")
    for row in ROWS:
        result = subject.check(f"E<> {network.goal}", threads=1, **alone(row))
        assert result.verdict in (Verdict.SATISFIED, Verdict.UNKNOWN), f"seed {seed}, {row}\n{subject.text}\n{result}"
        counts["needs fractions"] += row == "whole delays" and result.verdict is Verdict.UNKNOWN
        counts["solved for"] += result.search == "slipping"
        for kind, sign in (("sup", 1), ("inf", -1)):
            result = subject.check(f"{kind}{{{network.goal}}}: {clock}", threads=1, **alone(row))
            about = f"seed {seed}, {row}\n{subject.text}\n{result}"
            bound = result.values[0].value if result.values else result.so_far.high if sign > 0 else result.so_far.low
            assert bound is not None or not result.values, about
            assert bound in (None, "unbounded") or sign * bound >= sign * network.values[clock], about
            counts[(result.proof or "unknown").partition(",")[0]] += 1
    return counts


def _packed(rng):
    """Rounds of halves, in each of which two stopwatches run. Their ceilings leave whole delays less time, if any."""
    names, places, edges, halves = "uvw" if rng.random() < 0.7 else "uvwyz", [], [], 0
    for _ in range(rng.randint(2, 4)):
        ring = rng.sample(names, len(names))
        stretches = [(ring[at], ring[at - 1]) for at in range(len(ring))] + [rng.sample(names, 2)] * rng.choice([0, 2])
        ceilings = " && ".join(f"{x} <= @{sum(x in pair for pair in stretches) // 2}@" for x in names)
        for at, pair in enumerate(rng.sample(stretches, len(stretches))):
            places.append(" && ".join([ceilings, *(x + _STOPPED for x in names if x not in pair)]))
            edges.append(f"assign {' = 0, '.join(names)} = 0;" * (at == len(stretches) - 1))
        halves += len(stretches)
    states = ", ".join(f"l{at} {{ {place} }}" for at, place in enumerate(places))
    edges[-1] = f"guard t >= @{halves // 2}@;"
    trans = ", ".join(f"l{at} -> l{at + 1} {{ {edge} }}" for at, edge in enumerate(edges))
    body = f"state {states}, l{len(places)}; init l0; trans {trans};"
    return f"clock t, {', '.join(names)}; process P() {{ {body} }} system P;", f"P.l{len(places)}"


def against_coarsening(seed):
    """Every coarse grid must find the goal of a hidden run, also if its step divides none of the constants."""
    network = HiddenRun(seed, STYLES[seed // 2 % 5])
    for guard in network.guards:
        guard[:] = [atom for atom in guard if atom[0] in _ORDINARY or "<" in atom[1]]
    text, goal = _packed(network.random) if seed % 2 else (network.xta(), network.goal)
    scale = network.random.choice([1, 2, 3, 7, 10])
    subject, counts = Subject(spell(text, scale)), Counter()
    for step in {scale, 2 * scale, network.random.randint(scale // 2 + 1, 3 * scale)}:
        relaxation = Relaxation(closed=True, step=step)
        spec = Spec(subject.question(f"E<> {goal}"), relaxation=relaxation, reductions=Reduction.DOMINANCE)
        assert subject.explore(spec)[1].outcome is Outcome.FOUND, f"seed {seed}, step {step}\n{subject.text}"
        counts["grids"] += 1
    whole = Subject(spell(text)).check(f"E<> {goal}", time="integer", threads=1)
    return counts + Counter(["needs fractions"] * (whole.verdict is Verdict.NOT_SATISFIED))


def against_a_near_miss(seed):
    network = HiddenRun(seed, STYLES[seed % len(STYLES)], moved=True)
    formulas = [*network.queries(), "A[] not deadlock", f"P.l1 --> {network.goal}"]
    stuck = f"P.l{network.random.randrange(len(network.guards))} && deadlock"
    formulas += [f"E<> {stuck} && t < @{bound}@" for bound in range(1, network.top)]
    return sum((against_a_fine_grid(seed, network, formulas, **alone(row)) for row in ROWS), Counter())
