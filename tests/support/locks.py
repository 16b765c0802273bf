"""Networks, from a seed, aimed at time-locks and Zeno loops: most ways on are sound, and some only seem to be."""

import random

from support.networks import Edge, Template, xta

THEMES = (
    "closed",
    "closed",
    "gaps",
    "strict guards",
    "strict invariants",
    "set clocks",
    "twins",
    "differences",
    "ranks",
)


class Locks:
    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.theme = THEMES[seed % len(THEMES)]
        self.differences, self.largest = self.theme == "differences", rng.choice([1, 1, 2])
        self.top = self.largest
        if self.theme == "twins":
            self.templates, self.system = [self._template("P", ["c"], 3, "const int[0,1] me")], "P"
        elif self.theme == "gaps":
            self.templates, self.system = [self._gap()], "P"
        elif self.theme != "ranks" and rng.random() < 0.5:
            self.templates, self.system = [self._template("P", ["x", "y"], 4)], "P"
        else:
            self.templates = [self._template("P", ["x", "x", "y"], 3), self._template("Q", ["y"], 2)]
            self.system = "P < Q" if self.theme == "ranks" else "P, Q"

    def xta(self):
        text = xta("clock x, y; int[0,1] n; chan a; broadcast chan b; urgent chan u;", self.templates, self.system)
        return text.replace("me) {", "me) { clock c;")

    def _constant(self, least=0):
        return f"@{self.random.randint(least, self.largest)}@"

    def _atom(self, clocks):
        rng = self.random
        op = rng.choice(["<=", ">=", ">=", "==", *["<", ">", ">"] * self.theme.startswith("strict")])
        if self.differences and rng.random() < 0.5:
            return f"{' - '.join(rng.sample('xy', 2))} {op} {self._constant()}"
        return f"{rng.choice(clocks)} {op} {self._constant()}"

    def _resets(self, clocks, chance):
        rng = self.random
        sets = self.theme == "set clocks"
        chosen = [x for x in sorted(set(clocks)) if rng.random() < chance]
        return [f"{x} = {self._constant() if sets and rng.random() < 0.5 else 0}" for x in chosen]

    def _template(self, name, clocks, most, parameters=""):
        rng = self.random
        size = rng.randint(1 + (most > 2), most)
        invariants, kinds, edges = [""] * size, [""] * size, []
        for source in range(size):
            shape, guard = rng.random(), []
            if shape < 0.6:
                clock, bound = rng.choice(clocks), 0 if rng.random() < 0.12 else rng.randint(1, self.largest)
                strict = self.theme == "strict invariants" and bound and rng.random() < 0.7
                invariants[source] = f"{clock} {'<' if strict else '<='} @{bound}@"
                guard = [f"{clock} > @{bound - 1}@" if strict else f"{clock} >= @{bound}@"] * (rng.random() < 0.5)
            elif shape < 0.8:
                kinds[source] = rng.choice(["urgent", "commit"])
            edges.append(Edge(source, (source + 1) % size, guard=guard, updates=self._resets(clocks, 0.7)))
            if rng.random() < 0.15:
                guard.append(self._atom(clocks))
            while rng.random() < 0.4:
                target = rng.choice([source, rng.randrange(size)])
                guard = [self._atom(clocks)] * (rng.random() < 0.5)
                edges.append(Edge(source, target, guard=guard, updates=self._resets(clocks, 0.25)))
        for edge in edges:
            if rng.random() < 0.15:
                edge.sync = rng.choice(["a!", "a?", "b!", *["b?", "u!", "u?"] * (not edge.guard)])
            edge.guard += [f"n == {rng.randrange(2)}"] * (rng.random() < 0.08)
            edge.updates += ["n = 1 - n"] * (rng.random() < 0.1)
        return Template(name, parameters, invariants, kinds, edges)

    def _gap(self):
        """Closed, and l1 has ways out for both ends of a time unit, or for all orders but one of two fractions."""
        rng = self.random
        self.top = 1
        exits = rng.choice([["x <= @0@", "x >= @1@"], ["y <= @0@", "y >= @1@"], ["y <= @0@", "x >= @1@", "y >= @1@"]])
        edges = [Edge(0, 1, updates=self._resets("y", 0.7)), *(Edge(1, 2, guard=[guard]) for guard in exits)]
        edges += [Edge(1, 1, updates=self._resets("y", 0.2))] * (rng.random() < 0.7)
        edges += [Edge(1, 2, guard=[self._atom("xy")])] * (rng.random() < 0.3)
        edges += [Edge(2, 0, updates=["x = 0", "y = 0"])] * (rng.random() < 0.5)
        kind = rng.choice(["", "urgent"])
        return Template("P", "", ["x <= @1@", "" if kind else "x <= @1@", ""], ["", kind, ""], edges)
