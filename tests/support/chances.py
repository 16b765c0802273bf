"""Random stochastic networks and queries, from a seed; and what their random runs are held against."""

import math
import random
from array import array
from collections import Counter
from functools import cached_property, lru_cache

import tacheck
from support.networks import Network, spell
from tacheck.language.loading import formula_of, load_text
from tacheck.model.reals import IN_C
from tacheck.native.budget import Budget, LimitReached
from tacheck.statistical.runs.experiment import check_experiment
from tacheck.statistical.runs.interpreter import Interpreter
from tacheck.statistical.runs.sampler import Batch, Sampler

FEATURES = (
    "weights", "select", "binary", "urgent channels", "committed", "doubles", "functions", "random", "rates", "odes",
    "hooks", "loose", "parameters", "errors", "steady",
)  # fmt: skip
PRELUDE = """
int[0,3] n; bool b; int[0,7] calls;
double d = 0.5, e[2] = {1, 2.5};
const double K[2] = {0.25, 1.5};
typedef struct { double v; int[0,3] i; } pair_t;
pair_t p, q = {1.5, 2};
clock t, g = 0.5, z[2]; hybrid clock h;
broadcast chan all[2]; urgent broadcast chan soon; chan one[2]; urgent chan hurry;
double mixed(double a, const double &c) { double s = 0; for (i : int[0,1]) s = s + e[i] * a; return s - c; }
void halve(double &a) { a = a / 2; }
void restart(clock &c) { c = 0; }
bool past(double a) { return a > 1.5; }
pair_t turned(pair_t s) { s.v = -s.v; s.i = 3 - s.i; return s; }
"""
DRAWS = (
    "random(2)", "random_normal(1, 0.5)", "random_poisson(3)", "random_poisson(200)", "random_arcsine(0, 2)",
    "random_beta(0.5, 2)", "random_gamma(2, 0.5)", "random_weibull(2, 1)", "random_tri(0, 1, 3)",
)  # fmt: skip
TOTAL = ("sin", "cos", "atan", "tanh", "erf", "cbrt", "floor", "round", "fabs", "fmax", "fmin", "hypot", "atan2")
MOST_ROUNDS = 150  # that the interpreter is given for one run
MOST_WORK = 1_500


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.features = {name for name in FEATURES if self.random.random() < (0.2 if name == "errors" else 0.5)}
        self.places, self.has_set_rates = [], False

    def has(self, feature, chance=1.0):
        return feature in self.features and self.random.random() < chance

    def any(self, *options):
        return self.random.choice(options)

    def real(self, depth=2, *, clocks=(), draws=False):
        if draws and self.has("random", 0.4):
            return self.any(*DRAWS)
        if not depth or self.random.random() < 0.3:
            return self.any("d", "e[n % 2]", "K[b]", "p.v", "n", "0.75", "2.0", "M_PI", *clocks, *clocks, *clocks)
        a, b, c = (self.real(depth - 1, clocks=clocks, draws=draws) for _ in range(3))
        if self.has("functions", 0.4):
            name = self.any(*IN_C) if self.has("errors", 0.5) else self.any(*TOTAL)
            return f"{name}({', '.join([a, 'n' if name == 'ldexp' else b, c][: IN_C[name][1]])})"
        return self.any(
            f"({a} + {b})", f"({a} - {b})", f"({a} * {b})", f"({a} / 3.0)", f"(-{a})", f"({a} >? {b})",
            f"(b ? {a} : {b})", f"({a} < {b} ? {c} : 1)", f"mixed({a}, d)", f"(sum (i : int[0,1]) e[i] * {a})",
        )  # fmt: skip

    def plain(self):
        if self.has("doubles", 0.3):
            return f"{self.real(1)} {self.any('<', '>=', '!=')} {self.real(1)}"
        return self.any("b", "!b", "n < 3", "n != 1", "n > 0")

    def timed(self, *clocks):
        x, y, bound = self.any(*clocks), self.any(*clocks), self.any("1", "2", "0.5", "n", "1.5")
        if self.has("loose", 0.4):
            return self.any(
                f"sin({x}) > 0.3", f"({x} < 1 || {y} > 2)", f"{x} * {y} >= 1", f"past({x})", f"fint({x}) % 2 == 1",
                f"fabs({x} - 1) > 0.5", f"round({x}) >= 2", f"{x} != 1",
            )  # fmt: skip
        return self.any(
            f"{x} >= {bound}", f"{x} > {bound}", f"{x} >= {bound}", f"{x} <= {bound}", f"{x} < 3", f"{x} == {bound}",
            f"{x} - {y} <= 1", f"2 * {x} + {y} >= 3", f"!({x} < 1)", f"(b || {x} >= 1)",
            "(forall (i : int[0,1]) z[i] >= i)",
        )  # fmt: skip

    def update(self):
        if self.has("errors", 0.1):
            return self.any("n++", "d = sqrt(d - 1)", "n = fint(4 * d)", "d = random_gamma(d, 1)", "d = e[n]")
        if self.has("doubles", 0.5):
            value = f"fmin(fmax({self.real(clocks=('x', 't'), draws=True)}, -9), 9)"
            return self.any(
                f"d = {value}", f"e[b] = {value}", f"g = {value}", f"p.v = {value}", "halve(d)", "p = turned(q)",
                "q = p", "d += 0.25", "z[0] = x", "b = signbit(d) || isinf(1 / d)", "n = fint(fabs(d)) % 4",
            )  # fmt: skip
        return self.any("n = (n + 1) % 4", "b = !b", "n = 0", "z[b] = 0", "restart(g)")

    def flows(self):
        """Two rates for one clock are an error, so as a rule only one template sets any."""
        flows = []
        if self.has_set_rates and not self.has("errors"):
            return flows
        if self.has("rates", 0.4):
            flows.append(self.any("h' == 2", "g' == 0", "g' == n - 1", "h' == d", "(forall (i : int[0,1]) z[i]' == i)"))
            flows += ["x' == 2"] * self.has("rates", 0.2) + ["(b imply g' == 0.5)"] * self.has("rates", 0.2)
        if (not flows or self.has("errors")) and self.has("odes", 0.25):
            flows.append(self.any("g' == -g / 2", "h' == x", "z[0]' == 1 - z[1] && z[1]' == z[0]", "h' == cos(t)"))
        return flows

    def location(self, name):
        """Gives its text, and the guard of an edge that always leaves it in time."""
        bound, flows = self.any("1", "2", "3", "2.5"), self.flows()
        if self.has("loose", 0.1):
            return f"{name} {{ {' && '.join(['x * x <= 4', *flows])} ; 1 }}", "x >= 1"
        if self.random.random() < 0.5:
            exits = [f"x >= {bound}", f"x == {bound}", "x > 0.5", "x >= 0.5", "true"]
            is_open = self.random.random() < 0.2
            invariant = " && ".join([f"x {'<' if is_open else '<='} {bound}", *flows])
            return f"{name} {{ {invariant} }}", self.any(*exits[2 * is_open :])
        rate = self.any("1", "2", "1:2", "n", "0.75", "1 + n : 3", "fabs(d) + 0.1")
        rate = self.any("", "; d") if self.has("errors", 0.3) else f"; {rate}"
        return f"{name} {{ {' && '.join(flows or ['true'])} {rate} }}", self.any("true", "x >= 1", "b")

    def edge(self, source, target):
        parts, index = [], self.any("0", "1", "b")
        guards = [self.plain()] * (self.random.random() < 0.4)
        guards += [self.timed("x", "x", "g", "z[0]", "h")] * (self.random.random() < 0.5)
        updates = [self.update() for _ in range(self.any(0, 1, 1, 2))]
        if self.has("select", 0.3):
            parts.append("select s : int[0,2];")
            index, guards, updates = "s % 2", [*guards, self.any("s != n", "x >= s")], [*updates, "n = s"]
        sync = self.any("", f"all[{index}]!", f"all[{index}]?", f"all[{index}]?")
        if self.has("binary", 0.4):
            sync = f"one[{index}]{self.any('!', '?')}"
        if self.has("urgent channels", 0.25):
            sync = self.any("soon!", "soon?", "hurry!", "hurry?")
            guards += ["x >= 0.75"] * ("!" in sync)
        parts += [f"guard {' && '.join(guards)};"] * bool(guards) + [f"sync {sync};"] * bool(sync)
        updates += [] if self.has("errors", 0.3) else ["x = 0"]
        parts += [f"assign {', '.join(updates)};"] * bool(updates)
        return f"{source} -> {target} {{ {' '.join(parts)} }}"

    def steady(self, source, targets, me):
        """A location with a rate alone, and its edges. Half of the time, one of their parts can change after all."""
        fixed = self.any("2", f"1 + {me}", f"K[{me}]", me), self.any("true", f"{me} == 1", "past(2)"), f"all[{me}]"
        flawed = (
            self.any("n", "1 + b", "random(2)", "fabs(mixed(2, K[0]))"),
            self.any("b", "x >= 1", "random(2) > 1", "t < 3"),
            self.any("all[b]", "one[0]", "one[0]", "soon"),
        )
        flaw = self.random.randrange(6)
        rate, guard, channel = (flawed[part] if part == flaw else fixed[part] for part in range(3))
        edges = f"guard {guard}; sync {channel}!;", self.any("sync all[b]?;", "guard b; sync one[0]?;")
        return f"{source} {{ ; {rate} }}", [
            f"{source} -> {self.any(*targets)} {{ {edge} assign x = 0, {self.update()}; }}" for edge in edges
        ]

    def template(self, name):
        names = [f"l{number}" for number in range(self.any(1, 2, 3))]
        is_family, brief, forks = self.has("parameters", 0.4), self.has("committed"), self.has("weights")
        self.places += [f"{name}{'(1)' * is_family}.{place}" for place in names]
        targets, locations, edges = names + ["brief"] * brief + ["fork"] * forks, [], []
        for source in names:
            if self.has("steady", 0.6):
                text, own = self.steady(source, targets, "me" if is_family else "1")
                locations.append(text)
                edges += own
                continue
            text, guard = self.location(source)
            locations.append(text)
            edges += [self.edge(source, self.any(*targets)) for _ in range(self.any(1, 2, 3))]
            if not self.has("errors", 0.2):
                edges.append(f"{source} -> {self.any(*targets)} {{ guard {guard}; assign x = 0, {self.update()}; }}")
        if brief:
            edges += [self.edge("brief", self.any(*names)), f"brief -> {self.any(*names)} {{ assign x = 0; }}"]
        for number in range(3 * forks):
            weight = self.any("n", "0", "fabs(d)", "x + 1", "s") if number or self.has("errors") else "2"
            before = self.any("", "", f"guard {self.plain()};") if number else ""
            target = self.any(*names, *["fork"] * (number == 2))
            select = "select s : int[0,2];" * (weight == "s")
            edges.append(f"fork -> {target} {{ {select} {before} assign {self.update()}; probability {weight}; }}")
        if forks and self.random.random() < 0.5:
            edges.append(f"l0 -> shout {{ assign x = 0, {self.update()}; }}")
            for sync in ("sync all[b]!;", "sync soon!;", ""):
                edges.append(f"shout -> {self.any(*targets)} {{ {sync} assign {self.update()}; probability 1 + n; }}")
        marks = "branchpoint fork, shout; " * forks + f"{self.any('commit', 'commit', 'urgent')} brief;" * brief
        start = " = random(0.5)" * self.has("random", 0.5)
        head = f"process {name}({'const int[0,1] me' * is_family}) {{ clock x{start};"
        self.has_set_rates = any("'" in text for text in locations) or self.has_set_rates
        locations = ",\n    ".join(locations + ["brief"] * brief)
        edges = ",\n    ".join(edges)
        return f"{head}\n  state {locations};\n  {marks} init l0;\n  trans {edges};\n}}\n"

    def model(self):
        names = ["A", "B", "C"][: self.any(1, 2, 2, 3)]
        hooks = "before_update { calls = (calls + n) % 8 }\nafter_update { calls = (3 * calls + b) % 8 }\n"
        return f"{PRELUDE}{hooks * self.has('hooks')}{''.join(map(self.template, names))}system {', '.join(names)};"

    def predicate(self):
        parts = [self.any(self.plain(), self.any(*self.places), "calls == 5", self.timed("t", "g", "h", "z[1]"))]
        return " && ".join(parts + [self.any(self.plain(), "t > 2", self.any(*self.places))] * self.any(0, 1))

    def mitl(self, depth):
        if not depth:
            return f"({self.predicate()})"
        a, b, first = self.mitl(self.random.randrange(depth)), self.mitl(depth - 1), self.any(0, 0, 1, 2)
        window = f"[{first},{first + self.any(0, 1, 3)}]"
        return self.any(
            f"(<>{window} {b})", f"([]{window} {b})", f"({a} U{window} {b})", f"({a} R{window} {b})", f"(X {b})",
            f"({a} && (<>{window} {b}))", f"((X {a}) || {b})",
        )  # fmt: skip

    def queries(self):
        def bound():
            return self.any("<=6", "<=3", "<=0", "#<=12", "#<=5", "t<=5", "h<=4", "g<=2")

        def item():
            return self.real(clocks=("t", "g", "h", "z[0]")) if self.any(0, 1) else self.any("n", "g", "h", "t * b")

        return [
            f"Pr[{bound()}]({self.any('<>', '[]', f'({self.predicate()}) U')} ({self.predicate()}))",
            f"E[{bound()}]({self.any('min', 'max')}: {item()})",
            f"simulate [{bound()}] {{ {item()}, {item()} }}" + self.any("", f" : {self.predicate()}"),
            f"Pr {self.mitl(self.any(1, 2))}",
        ]


@lru_cache(4)
def _system(model):
    return load_text(model, {}).system


class _TracedInterpreter(Interpreter):
    """Tells of its last transition, as the machine code does."""

    def _perform(self, sender, channel, committed):
        self._channel = channel if sender.edge.channel else None
        super()._perform(sender, channel, committed)

    def _broadcast(self, sender, channel):
        self._channel = channel
        super()._broadcast(sender, channel)

    def taken(self):
        return tuple(self._action), self._channel


class InterpretedSampler(Sampler):
    """Makes whole runs with the interpreter, which the product only asks why a run has failed."""

    def _player(self, thread):
        return self._interpreter

    @cached_property
    def _interpreter(self):
        return _TracedInterpreter(self._subject, self._budget)

    def sample(self, seed, first, count):
        values, ends, steps = array("d"), array("d"), 0
        for number in range(first, first + count):
            player = self._started(seed, number)
            if not player.play():
                return Batch(values, ends, steps, number)
            values.append(player.run.value)
            ends.append(player.run.measure)
            steps += player.run.steps
        return Batch(values, ends, steps, None)

    def trajectories(self, seed, run):
        player = self._started(seed, run, recording=True)
        player.play()
        items = range(len(self._subject.trial.values))
        return [[(point.measure, point.value) for point in player.run.points if point.item == item] for item in items]

    def _cause(self, player, seed, run, rounds):
        player.play(rounds + 1)
        return player.error, player.cells()


def sampler(model, query, *, threads=1, interpreted=False, budget=None):
    experiment = check_experiment(formula_of(query), _system(model))
    return (InterpretedSampler if interpreted else Sampler)(experiment, 0, budget or Budget(threads=threads))


def _told(sampler, seed, run):
    trace, error = sampler.replay(seed, run)
    said = error and (error.message, error.line)
    return sampler.sample(seed, run, 1)[:2], trace, said, sampler.trajectories(seed, run)


def _compare(model, query, seed, runs):
    budget, counts = Budget(timeout=20, threads=1), Counter()
    native, plain = (sampler(model, query, interpreted=own, budget=budget) for own in (False, True))

    def compare():
        for run in range(runs):
            player = native._started(seed, run)
            player.play(MOST_ROUNDS)
            if player.run.work > MOST_WORK or not (player.run.is_over or player.run.fault) or player.run.idle_spells:
                counts["long runs"] += 1
                return
            got, wanted = _told(native, seed, run), _told(plain, seed, run)
            for own, other in zip(got, wanted, strict=True):
                assert own == other, f"run {run}:\n{own}\n{other}"
            counts.update({"runs": 1, "failed runs": bool(got[2]), "transitions": len(got[1].steps)})

    try:
        budget.supervise(compare)
    except LimitReached:
        counts["timeouts"] += 1
    return counts


def against_interpreter(seed, runs=3):
    """To the last bit: each run's outcome, trace, error and trajectories."""
    generator, counts = Generator(seed), Counter()
    model = generator.model()
    for query in generator.queries():
        try:
            counts += _compare(model, query, seed, runs)
        except Exception as error:
            error.add_note(f"{model}\n{query}")
            raise
    return counts


def _about(state):
    """A predicate for that state, with each clock between two whole numbers. `meta` variables are not kept."""
    places = [f"{process}.{place}" for process, place in state.locations.items()]
    values = [f"{name} == {value:d}" for name, value in state.variables.items() if name not in ("parcel", "count")]
    clocks = [f"{x} >= {math.floor(v - 1e-6)} && {x} <= {math.ceil(v + 1e-6)}" for x, v in state.clocks.items()]
    return " && ".join(places + values + clocks)


def against_search(seed):
    """A random run of a network of plain timed automata gets nowhere that an exhaustive search does not."""
    network = Network(seed, Network(seed).features - {"priorities"})
    for template in network.templates:
        template.invariants = [f"{invariant or 'true'}; 1" for invariant in template.invariants]
    text, query = spell(network.xta()), "simulate [#<=8] { n }"
    counts, model, native = _compare(text, query, seed, 2), tacheck.loads(text), sampler(text, query)
    for run in range(3):
        trace, error = native.replay(seed, run)
        steps = trace.steps[:-1] if error and "breaks the invariant" in error.message else trace.steps
        if steps and steps[-1].time < 20:
            formula = f"E<> {_about(steps[-1].state)}"
            (result,) = model.check_all([formula], max_states=20_000, threads=1, trace="none")
            assert not (result.verdict is tacheck.Verdict.NOT_SATISFIED and result.dense), f"{text}\n{formula}"
            counts["reached"] += result.verdict is tacheck.Verdict.SATISFIED
            counts["not settled"] += result.verdict is not tacheck.Verdict.SATISFIED
    return counts
