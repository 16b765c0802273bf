"""Tiny networks and questions, from a seed, aimed at the premises under which whole delays prove a dense answer.

Each theme breaks one premise, or only seems to, and keeps the rest of the model closed, so that no other doubt sends
the checker to its exact search.
"""

import random
import re

from support.networks import Edge, Template, xta

THEMES = (
    "closed",
    "idle priorities",
    "timed blockers",
    "guarded receivers",
    "strict",
    "chains",
    "differences",
    "variable bounds",
    "common factor",
    "growth",
    "failures",
    "deadlines",
    "fresh clocks",
)
KINDS = ("E<>", "A[]", "deadlock", "E[]", "A<>", "trigger", "goal", "sup", "inf")

_CLOSED, _STRICT = ["<=", ">=", "=="], ["<", ">"]


class Corner:
    """P leaves l0 at any moment, and then has few ways on. Its last location is usually safe for ever."""

    def __init__(self, seed, theme):
        self.random = rng = random.Random(seed)
        self.theme = theme
        self.largest = 2 if theme not in ("chains", "common factor", "growth") and rng.random() < 0.2 else 1
        self.differences = theme == "differences"
        self.top = self.largest + (theme == "growth")
        self.clocks = ["x", "y"]
        self.channels, self.system = "", "P"
        self.templates = [self._chain() if theme == "chains" else self._fork()]
        if theme in ("idle priorities", "timed blockers"):
            self._add_priorities(timed=theme == "timed blockers")
        elif theme == "guarded receivers":
            self._add_receiver()
        elif theme == "growth":
            self._add_growth()
        elif theme == "failures":
            self._add_failure()
        elif theme == "deadlines":
            self._add_deadlines()
        elif theme == "fresh clocks":
            self._add_commitment()

    def xta(self):
        return xta(f"clock {', '.join(self.clocks)}; int[0,1] n; {self.channels}", self.templates, self.system)

    def doubled(self, text):
        """Whole delays then show what halves did, unless the factor is divided out. A few constants do not share it."""
        return re.sub(r"@(\d+)@", lambda found: f"@{abs(2 * int(found[1]) - (self.random.random() < 0.05))}@", text)

    # Models

    def _bound(self):
        rng = self.random
        if self.theme == "variable bounds" and rng.random() < 0.5:
            return rng.choice(["n * @1@", "(@1@ - n * @1@)"])
        return f"@{rng.randint(0, self.largest)}@"

    def _atom(self, ops, clock=None):
        rng = self.random
        op = rng.choice(ops)
        if self.differences and rng.random() < 0.4:
            return f"{' - '.join(rng.sample(self.clocks, 2))} {op} {self._bound()}"
        return f"{clock or rng.choice(self.clocks)} {op} {self._bound()}"

    def _guard(self):
        ops = _CLOSED + _STRICT * (self.theme == "strict")
        return [self._atom(ops, clock) for clock in self.random.sample("xy", self.random.choice([1, 1, 2]))]

    def _updates(self, chance):
        rng = self.random
        updates = [f"{x} = {self._bound() if rng.random() < 0.1 and not self.differences else 0}" for x in "xy"]
        return [update for update in [*updates, "n = 1 - n"] if rng.random() < chance]

    def _deadline(self, clock):
        return f"{clock} {'<' if self.theme == 'strict' and self.random.random() < 0.3 else '<='} @{self.largest}@"

    def _fork(self):
        rng = self.random
        last = rng.choice([2, 2, 3])
        invariants, kinds = [self._deadline("x")] + [""] * last, [""] * (last + 1)
        edges = [Edge(0, 1, guard=self._guard() * (rng.random() < 0.2), updates=self._updates(0.15))]
        edges[0].updates += ["y = 0"] * (rng.random() < 0.6)
        for source in range(1, last):
            if rng.random() < 0.4:
                kinds[source] = rng.choice(["urgent", "commit"])
            elif rng.random() < 0.9:
                invariants[source] = self._deadline(rng.choice("xxy"))
            for guard in self._exits():
                target = rng.choice([source + 1, source + 1, last, rng.randint(0, last)])
                edges.append(Edge(source, target, guard=guard, updates=self._updates(0.2) if target else ["x = 0"]))
        if rng.random() < 0.85:
            edges.append(Edge(last, last) if rng.random() < 0.7 else Edge(last, 0, updates=["x = 0", "y = 0"]))
        return Template("P", "", invariants, kinds, edges)

    def _exits(self):
        """Their guards. Often they cover both ends of a time unit, or one end, and nothing in between."""
        rng = self.random
        if rng.random() < 0.35:
            return [self._guard() for _ in range(rng.randint(1, 3))]
        clock, split = rng.choice("xy"), rng.randrange(self.largest)
        ends = [[f"{clock} <= @{split}@"], [f"{clock} >= @{split + 1}@"]]
        also = [self._atom(_CLOSED, "x" if clock == "y" else "y")] * (rng.random() < 0.35)
        return [end + also for end in rng.sample(ends, rng.choice([1, 2, 2, 2]))]

    def _chain(self):
        """Steps that each take some time, and must all fit in one unit. Closed to a cycle, they need ever less."""
        rng = self.random
        length = rng.randint(2, 7)
        invariants = [rng.choice(["x < @1@", "x <= @1@", "x <= @1@", "y <= @1@"]) for _ in range(length)]
        edges = [Edge(at, at + 1, guard=["y > @0@"], updates=["y = 0"]) for at in range(length)]
        if rng.random() < 0.4:  # time grows, but y is set a little earlier in each round
            edges[0] = Edge(0, 1, guard=[rng.choice(["y < @1@ && x > @0@", "y > @0@ && x > @0@"])], updates=["y = 0"])
            edges[-1] = Edge(length - 1, length, guard=["x == @1@", "y > @0@"], updates=["x = 0"])
        else:
            edges[-1].guard.append(rng.choice(["x < @1@", "x <= @1@"]))
        edges.append(Edge(length, rng.choice([0, 0, length - 1, length]), updates=self._updates(0.15)))
        kinds = [""] * length + [rng.choice(["", "urgent"])]
        return Template("P", "", [*invariants, rng.choice(["", "x <= @1@"])], kinds, edges)

    def _add_priorities(self, *, timed):
        rng = self.random
        if timed:
            edges = [Edge(0, 1, guard=guard) for guard in self._exits()]
            invariants = ["", rng.choice(["", "", self._atom(["<="])])]
        else:
            edges, invariants = [Edge(0, 1, updates=["n = 1"])] * (rng.random() < 0.3), ["", ""]
        self.templates.append(Template("Q", "", invariants, ["", ""], edges))
        if rng.random() < 0.5:
            self.system = "P < Q" if timed or rng.random() < 0.8 else "Q < P"
        else:
            self.system, self.channels = "P, Q", "broadcast chan b; chan priority default < b;"
            for edge in edges:
                edge.sync = "b!"

    def _add_receiver(self):
        self.system, self.channels = "P, Q", "broadcast chan b;"
        for edge in self.random.sample(self.templates[0].edges, 2):
            edge.sync = "b!"
        edges = [Edge(0, 1, guard=guard, sync="b?") for guard in self._exits()]
        self.templates.append(Template("Q", "", ["", ""], ["", ""], edges))

    def _add_growth(self):
        """Nothing sets z, and a loop may or may not be able to go on adding to it."""
        rng, template = self.random, self.templates[0]
        self.clocks.append("z")
        at = rng.randrange(len(template.kinds))
        guard = [self._atom(_CLOSED + _STRICT, clock) for clock in rng.sample("xy", rng.randint(1, 2))]
        template.edges.append(Edge(at, rng.randint(0, at), guard=guard, updates=self._updates(0.6)))

    def _add_failure(self):
        """An edge that fails in its guard or in its update, perhaps only between whole time units."""
        rng, template = self.random, self.templates[0]
        at = rng.randrange(len(template.kinds))
        edge = Edge(at, at, guard=rng.choice([self._guard(), ["x > @0@", "x < @1@"], ["x >= @1@", "y < @1@"]]))
        if rng.random() < 0.5:
            edge.guard.append("1 / n > 0")
        else:
            edge.updates.append("n -= 1")
        template.edges.append(edge)

    def _add_deadlines(self):
        """Strict guards that are seldom met with whole delays, and mostly point one way."""
        rng, template, ops = self.random, self.templates[0], self.random.choice([[">"], [">"], ["<"], _STRICT])
        for _ in range(rng.randint(1, 2)):
            guard = [self._atom(ops, clock) for clock in rng.sample("xy", rng.randint(1, 2))]
            source, target = (rng.randrange(len(template.kinds)) for _ in range(2))
            template.edges.append(Edge(source, target, guard=guard + self._guard() * (rng.random() < 0.3)))

    def _add_commitment(self):
        """Time stands still in l1, and the ways out of it ask for clocks that may or may not have just been set."""
        rng, template = self.random, self.templates[0]
        template.kinds[1], template.invariants[1] = rng.choice(["urgent", "commit"]), ""
        for edge in template.edges:
            if edge.source == 1 and rng.random() < 0.7:
                edge.guard = [
                    self._atom(["<=", "<=", "<", "=="], clock) for clock in rng.sample("xy", rng.randint(1, 2))
                ]
        last = len(template.kinds) - 1
        template.edges.append(Edge(1, last, guard=[self._atom([">=", ">", "=="])]))

    # Questions

    def _place(self):
        template = self.random.choice([self.templates[0], *self.templates])
        return f"{template.name}.l{self.random.randrange(len(template.kinds))}"

    def _one_way(self, clock):
        """True within the first time unit, and at one of its ends only."""
        shape = self.random.choice(["{} > @0@", "{} != @0@", "!({} <= @0@)", "{} < @1@", "{} != @1@", "!({} >= @1@)"])
        return shape.format(clock)

    def _timing(self):
        """A condition on clocks that is strict as written, through a negation, or once the query is negated."""
        rng = self.random
        clock = rng.choice(self.clocks)

        def atom():
            return self._atom([*_CLOSED, *_STRICT, *_STRICT, "!="], rng.choice([clock, None]))

        def quantified():
            body = f"{clock} {rng.choice([*_CLOSED, *_STRICT, '!='])} i * @1@"
            return f"({rng.choice(['forall', 'exists'])} (i : int[0,1]) {body})"

        def joined():
            return f"({atom()} {rng.choice(['&&', '&&', '||', 'imply'])} {atom()})"

        def between():
            return f"({self._one_way(clock)} && {self._one_way(rng.choice([clock, *self.clocks]))})"

        text = rng.choice([atom, atom, joined, between, between, quantified])()
        return f"!({text})" if rng.random() < 0.3 else text

    def _somewhere(self):
        """True in few states."""
        return self._place() + (f" && {self._timing()}" if self.random.random() < 0.8 else "")

    def _nearly_always(self):
        shape = self.random.choice(
            ["({0} imply {1})", "(!{0} || {1})", "!({0} && {1})", "!({0} && {1})", "!{0}", "{1}"]
        )
        return shape.format(self._place(), self._timing())

    def _goal(self):
        last = f"P.l{len(self.templates[0].kinds) - 1}"
        return self.random.choice([last, last, f"({last} || {self._place()})"])

    def _timed_goal(self):
        rng = self.random
        return rng.choice([f"({self._goal()} || {self._somewhere()})", self._somewhere(), self._timing()])

    def question(self, kind):
        rng = self.random
        match kind:
            case "E<>":
                return f"E<> {self._somewhere()}"
            case "A[]":
                return f"A[] {self._nearly_always()}"
            case "deadlock":
                asked = rng.choice(["deadlock", "deadlock", "!deadlock"])
                others = [f"E<> {asked} && {self._somewhere()}", f"A[] {asked} imply {self._nearly_always()}"]
                return rng.choice(["A[] not deadlock", *others])
            case "E[]":
                return f"E[] {rng.choice([f'!{self._goal()}', f'!({self._timed_goal()})', self._nearly_always()])}"
            case "A<>":
                return f"A<> {rng.choice([self._goal(), self._timed_goal()])}"
            case "trigger":
                timing = rng.choice([self._timing(), self._one_way(rng.choice("xy"))])
                return f"P.l{rng.randrange(2)} && {timing} --> {self._goal()}"
            case "goal":
                return f"{self._somewhere()} --> {self._timed_goal()}"
        return f"{kind}{{{self._somewhere()}}}: {rng.choice([*self.clocks, self.clocks[-1], 'n'])}"
