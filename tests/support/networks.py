"""Random networks and queries, from a seed. Small enough for a plain region graph."""

import random
import re
from ctypes.util import find_library
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

COMMON = (
    "strict",
    "binary",
    "broadcast",
    "receiver guards",
    "urgent channels",
    "urgent locations",
    "priorities",
    "differences",
    "variable bounds",
    "set clocks",
    "select",
    "functions",
    "structs",
    "parameters",
    "meta",
    "stopwatches",
    "errors",
    "scratch",
    "untimed",
)
# These draw from a stream of their own, so that a seed without them gives the network that it always has.
RARER = ("late clocks", "hooks", "references", "wrapping", "struct clocks")
FEATURES = COMMON + RARER

PRELUDE = """
typedef struct { int[0,2] f; bool g[2]; } pair_t;
pair_t p, q = {1, {true, false}};
meta int parcel, count;
int[0,2] k;
void perhaps() { if (n == 0) return; k = 0; }
void bump(int[0,2] &v) { v = (v + 1) % 3; }
int total(const pair_t s) { int t = s.f; for (i : int[0,1]) if (s.g[i]) t++; return t; }
pair_t flipped(pair_t s) { s.g[0] = !s.g[0]; return s; }
void restart(clock &c) { c = 0; }
"""

# What `reseed` is given decides what `draw` gives, so the two carry a value from one update to a later one.
LIBRARY = f"""import "{find_library("c")}" {{
  magnitude = int abs(int n); reseed = void srand(int seed); draw = int32_t rand();
}};
"""


@dataclass
class Edge:
    source: int
    target: int
    select: str = ""
    guard: list = field(default_factory=list)
    sync: str = ""
    updates: list = field(default_factory=list)


@dataclass
class Template:
    name: str
    parameters: str
    invariants: list
    kinds: list
    edges: list


class Network:
    """Time constants are written `@3@`, so that one network can be spelled at any scale."""

    def __init__(self, seed, features=None, largest=None):
        self.random = rng = random.Random(seed)
        self.extra, self._rates = random.Random(f"extra {seed}"), {}
        if features is None:
            features = {
                feature for feature in COMMON if rng.random() < (0.1 if feature in ("stopwatches", "untimed") else 0.3)
            } | {feature for feature in RARER if self.extra.random() < 0.15}
        self.features = set(features) - ({"differences"} if "stopwatches" in features else set())
        if "differences" in self.features and self.features & {"late clocks", "hooks"}:
            self.features.add("set clocks")  # they are as good as set
        self.largest = largest or rng.choice([1, 1, 2, 2, 3, 5])
        self.clocks = ["x", "y", "z"][: rng.choice([1, 2, 2, 2, 3] if largest or self.largest < 3 else [1, 2, 2])]
        if "struct clocks" in self.features:
            self.clocks[1:] = ["job[1].age", "job[0].age"][: len(self.clocks) - 1]
        self.strictness = rng.choice([0.3, 0.9])
        self.timed = "untimed" not in self.features
        count = rng.choice([1, 2, 2, 3] if self.timed else [3])
        self.templates = [self._template(name, rng.randint(2, 5 - count + 1)) for name in "PQR"[:count]]
        self.system = self.templates[0].name
        for template in self.templates[1:]:
            self.system += (" < " if self.has("priorities", 0.5) else ", ") + template.name
        self.channel_priorities = ""
        if self.has("priorities", 0.6):
            self.channel_priorities = f"chan priority {' < '.join(rng.sample(['default', 'a', 'b'], 3))};"
        self.hooks = [
            f"{hook} {{ {self._hook()} }}" for hook in ("before_update", "after_update") if self.rarely("hooks", 0.7)
        ]
        self.starts = {clock: self._start(clock) for clock in self.clocks if self.rarely("late clocks", 0.7)}

    def _start(self, clock):
        """The first state must keep its invariants. Without differences, it may be beyond every other constant."""
        if any(re.search(rf"{re.escape(clock)} < ", template.invariants[0]) for template in self.templates):
            return "0"
        if any(f"{clock} <" in template.invariants[0] for template in self.templates):
            return "@1@"
        return f"@{self.extra.randint(1, self.largest * (1 if 'differences' in self.features else 3))}@"

    def rarely(self, feature, chance):
        return feature in self.features and self.extra.random() < chance

    def _hook(self):
        clock = self.extra.choice(self.clocks)
        return self.extra.choice(
            ["n = (n + 1) % 3", "n = 0", "k = n", "n = k", f"{clock} = 0", f"{clock} = (n > 0) * @1@"]
        )

    def _rare_update(self):
        if self.rarely("references", 0.3):
            return ["bump(n = k)", "(k = n) /= 2, n = k", "(n = 0)++", "n = (p = q = flipped(q)).g[0]", "peek(n)"]
        if self.rarely("wrapping", 0.3):
            return ["n = (INT32_MAX + n < 0) + 1", "n = (n << 31 >> 31) & 2", "n = (3 ** (20 + n) % 3 + 3) % 3"]
        if self.rarely("struct clocks", 0.3):
            return ["renew(job[n % 2])", "job[n % 2].age = 0", "n = job[1].runs"]
        return []

    def has(self, feature, chance=1.0):
        return feature in self.features and self.random.random() < chance

    def constant(self, least=0):
        return f"@{self.random.randint(least, self.largest)}@"

    def bound(self, least=0):
        return f"(@{least}@ + n * @1@)" if self.has("variable bounds", 0.3) else self.constant(least)

    def constraint(self, strict=None):
        rng = self.random
        op = rng.choice(
            ["<", ">", ">"]
            if (self.has("strict", self.strictness) if strict is None else strict)
            else ["<=", ">=", ">=", "=="]
        )
        if len(self.clocks) > 1 and self.has("differences", 0.3):
            return f"{' - '.join(rng.sample(self.clocks, 2))} {op} {rng.choice(['', '', '-'])}{self.bound()}"
        if op == ">" and strict is None and rng.random() < 0.2:
            clock, start = rng.choice(self.clocks), rng.randrange(self.largest)
            return f"{clock} > @{start}@ && {clock} < @{start + 1}@"
        return f"{rng.choice(self.clocks)} {op} {self.bound(int(op == '<'))}"

    def condition(self):
        rng = self.random
        if self.has("structs", 0.3):
            return rng.choice(["p == q", "p != q", "p.g[n % 2]", "total(p) > n", "exists (i : int[0,1]) p.g[i]"]).join(
                "()"
            )
        if self.has("errors", 0.1):
            return rng.choice(["2 / (2 - n) > 0", "p.g[n] == 0", "(1 << (1 - n)) > 0"])
        return f"n {rng.choice(['==', '!=', '<', '>'])} {rng.randint(0, 2)}"

    def _update(self):
        rng = self.random
        if self.has("structs", 0.3):
            return rng.choice(["p = q", "p = flipped(p)", "p.f = n", "bump(p.f)", "(n ? p : q).g[1] ^= 1"])
        if self.has("functions", 0.4):
            return rng.choice(["bump(n)", f"restart({rng.choice(self.clocks)})", "n = total(q) % 3"])
        if self.has("scratch", 0.4):
            return rng.choice(
                ["k = n, n = (k + 1) % 3", "k = 2", "n = n ? k : 1", "perhaps(), n = k", "k = 1, perhaps()"]
            )
        if self.has("meta", 0.4):
            return rng.choice(["parcel = n", "n = parcel", "count++"])
        if self.has("errors", 0.2):
            return rng.choice(["n++", "n -= 1", "x = (n - 1) * @1@"])
        return rng.choice([f"n = {rng.randint(0, 2)}", "n = (n + 1) % 3"])

    def _invariant(self, initial):
        rng, parts = self.random, []
        while self.timed and rng.random() < (0.2 if parts else 0.45):
            strict = self.has("strict", 0.4)
            parts.append(f"{rng.choice(self.clocks)} {'<' if strict else '<='} {self.bound(int(strict or initial))}")
        if parts and self.has("variable bounds", 0.15):
            parts[0] = f"(n == 1 || {parts[0]})"
        if not initial and rng.random() < 0.07:
            parts.append(self.condition())
        if not initial and len(self.clocks) > 1 and self.has("differences", 0.1):
            parts.append(f"{' - '.join(rng.sample(self.clocks, 2))} <= {self.constant()}")
        if self.has("stopwatches", 0.4):
            clock, rate = rng.choice(self.clocks), rng.choice(["0", "(n > 0)"])
            rate = rate if "errors" in self.features else self._rates.setdefault(clock, rate)  # two can clash
            parts.append(f"{clock}' == {rate}")
        return " && ".join(parts)

    def _edge(self, source, target, parameters):
        rng, edge = self.random, Edge(source, target)
        kinds = [("binary", "a[0]"), ("binary", "a[n % 2]"), ("broadcast", "b"), ("urgent channels", rng.choice("uv"))]
        channels = [channel for feature, channel in kinds if self.has(feature, 0.3)]
        if channels:
            edge.sync = rng.choice(channels) + rng.choice("!?")
        if self.has("select", 0.3):
            edge.select = "s : int[0,1]"
            edge.sync = edge.sync.replace("[0]", "[s]")
            edge.updates.append("n = s")
        if self.timed and edge.sync[:1] not in ("u", "v") and (edge.sync != "b?" or self.has("receiver guards")):
            edge.guard += [self.constraint() for _ in range(rng.choice([0, 1, 1, 1, 2]))]
        if parameters and rng.random() < 0.3:
            edge.guard.append("n != me")
        if rng.random() < 0.25:
            edge.guard.insert(rng.randint(0, len(edge.guard)), self.condition())
        for clock in self.clocks:
            if rng.random() < 0.35:
                edge.updates.append(f"{clock} = {self.bound() if self.has('set clocks', 0.4) else 0}")
        if rng.random() < 0.35:
            edge.updates.insert(rng.randint(0, len(edge.updates)), self._update())
        if self.timed and edge.sync == "v?" and self.rarely("receiver guards", 0.7):
            edge.guard.append(f"{self.extra.choice(self.clocks)} {self.extra.choice(['<=', '>='])} @1@")
        if rare := self._rare_update():
            edge.updates.insert(self.extra.randint(0, len(edge.updates)), self.extra.choice(rare))
        return edge

    def _template(self, name, size):
        rng = self.random
        parameters = "const int[0,1] me" if name == "Q" and self.has("parameters") else ""
        size = 2 if parameters else size
        ends = [(rng.randrange(target), target) for target in range(1, size)]
        ends += [(rng.randrange(size), rng.randrange(size)) for _ in range(rng.randint(0, size + 1))]
        kinds = [rng.choice(["urgent", "commit"]) if self.has("urgent locations", 0.25) else "" for _ in range(size)]
        invariants = [self._invariant(initial=index == 0) for index in range(size)]
        return Template(name, parameters, invariants, kinds, [self._edge(*pair, parameters) for pair in ends])

    # Queries

    def place(self):
        template = self.random.choice(self.templates)
        return f"{template.name}{'(1)' * bool(template.parameters)}.l{self.random.randrange(len(template.kinds))}"

    def predicate(self, depth=2, clocks=0.3):
        rng = self.random
        if depth == 0 or rng.random() < 0.3:
            if rng.random() < clocks:
                return self.constraint(strict=rng.random() < 0.4)
            if self.has("errors", 0.15):
                return rng.choice(["2 / (2 - n) > 1", "q.g[n]"])
            return self.place() if rng.random() < 0.75 else f"n == {rng.randint(0, 2)}"
        if rng.random() < 0.15:
            return f"!({self.predicate(depth - 1, clocks)})"
        op = rng.choice(["&&", "&&", "&&", "||", "imply"])
        return f"({self.predicate(depth - 1, clocks)} {op} {self.predicate(depth - 1, clocks)})"

    def queries(self):
        """Of each kind."""
        rng, p = self.random, self.predicate
        return [
            f"E<> {self.place()} && {p()}",
            f"A[] {p()}",
            rng.choice(["A[] not deadlock", f"E<> deadlock && {p(1)}", f"A[] deadlock imply {self.place()}"]),
            rng.choice([f"A<> {p(1)}", f"E[] {p(1)}", f"A<> {self.place()}"]),
            f"{p(1)} --> {p(1)}",
            f"{rng.choice(['sup', 'inf'])}{{{p(1)}}}: n",
            f"sup{{{self.place()}}}: {rng.choice(self.clocks)}",
            f"{rng.choice(['sup', 'inf'])}{{{p(1)}}}: {rng.choice(self.clocks)}",
        ]

    # Spellings

    def _declarations(self):
        channels = "chan a[2]; broadcast chan b; urgent chan u; urgent broadcast chan v;"
        late = self.starts
        clocks = [f"{clock} = {late[clock]}" if clock in late else clock for clock in self.clocks if "." not in clock]
        text = f"clock {', '.join(clocks)}; int[0,2] n; {channels} {self.channel_priorities}{PRELUDE}"
        if "struct clocks" in self.features:
            first, second = (late.get(f"job[{index}].age", 0) for index in range(2))
            text += (
                f"typedef struct {{ bool runs; clock age; }} job_t; job_t job[2] = {{{{0, {first}}}, {{1, {second}}}}};"
            )
            text += "void renew(job_t &j) { j.age = 0; j.runs = !j.runs; }"
        if "references" in self.features:
            text += "void peek(const int &v) { n = (n + 1) % 3; k = v; }"
        return text + " ".join(self.hooks)

    def xta(self):
        return xta(self._declarations(), self.templates, self.system)

    def xml(self):
        lines = [f"<nta><declaration>{escape(self._declarations())}</declaration>"]
        for template in self.templates:
            lines.append(f"<template><name>{template.name}</name><parameter>{template.parameters}</parameter>")
            for index, (text, kind) in enumerate(zip(template.invariants, template.kinds, strict=True)):
                mark = {"": "", "urgent": "<urgent/>", "commit": "<committed/>"}[kind]
                invariant = f'<label kind="invariant">{escape(text)}</label>'
                lines.append(f'<location id="id{index}"><name>l{index}</name>{invariant}{mark}</location>')
            lines.append('<init ref="id0"/>')
            for edge in template.edges:
                labels = "".join(f'<label kind="{kind}">{escape(text)}</label>' for _, kind, text in _labels(edge))
                lines.append(
                    f'<transition><source ref="id{edge.source}"/><target ref="id{edge.target}"/>{labels}</transition>'
                )
            lines.append("</template>")
        return "\n".join([*lines, f"<system>system {escape(self.system)};</system></nta>"])


def xta(declarations, templates, system):
    lines = [declarations]
    for template in templates:
        states = [f"l{index} {{ {text} }}" if text else f"l{index}" for index, text in enumerate(template.invariants)]
        lines += [f"process {template.name}({template.parameters}) {{", f"  state {', '.join(states)};"]
        lines += [f"  {kind} l{index};" for index, kind in enumerate(template.kinds) if kind]
        edges = [f"l{edge.source} -> l{edge.target} {{ {_in_braces(edge)} }}" for edge in template.edges]
        lines += ["  init l0;", *["  trans " + ",\n    ".join(edges) + ";"] * bool(edges), "}"]
    return "\n".join([*lines, f"system {system};"])


def _labels(edge):
    labels = [
        ("select", "select", edge.select),
        ("guard", "guard", " && ".join(edge.guard)),
        ("sync", "synchronisation", edge.sync),
        ("assign", "assignment", ", ".join(edge.updates)),
    ]
    return [label for label in labels if label[2]]


def _in_braces(edge):
    return " ".join(f"{word} {text};" for word, _, text in _labels(edge))


def spell(text, scale=1):
    parts = text.split("@")
    parts[1::2] = [str(int(part) * scale) for part in parts[1::2]]
    return "".join(parts)
