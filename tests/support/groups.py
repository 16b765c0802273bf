"""Networks of two or three groups of processes that share little but time, and questions about them, from a seed.

A checker that leaves a group out, or solves groups apart, must still see what that group does to the others: it can
stop time, keep a run busy for ever, hold the others back while it is committed, or fail.
"""

import random

from support.networks import LIBRARY, Edge, Template, xta

TRAITS = (
    "plain",
    "time-lock",
    "zeno",
    "starts committed",
    "urgent channel",
    "fails",
    "counts",
    "listens",
    "listens while committed",
    "reads",
    "reads in a roundabout way",
    "reads through a hook",
    "reads a clock in a struct",
    "listens through a library",
)

# Ways to make m[1].f true, and to read it. An analysis of who affects whom must see through each.
ROUNDABOUT = """typedef struct { bool e, f; } flags_t;
flags_t m[2]; const flags_t ON = {false, true}, BOTH[2] = {{false, true}, {false, true}};
int[0,1] one = 1; bool copy; meta bool parcel;
void lift(bool &flag) { flag = true; }
void lift_in(flags_t &all[2], int i) { lift(all[i].f); }
bool peek(const flags_t &flags) { return flags.f; }
bool any() { for (i : int[0,1]) if (m[i].f) return true; return false; }
void fetch() { bool own; (one ? own : m[1].f) = m[1].f; copy = own; }
"""
_WRITES = [
    "m[1].f = true", "m[one].f |= true", "m[1] = ON", "m = BOTH", "lift(m[1].f)", "lift_in(m, 1)",
    "(one ? m[1] : m[0]).f = true", "parcel = m[1].f = true", "m[1].f = !m[1].f",
]  # fmt: skip
_READS = [
    "copy = m[1].f", "copy = m[one].f", "copy = peek(m[1])", "copy = any()", "fetch()", "copy = m[1] == ON",
    "copy = exists (i : int[0,1]) m[i].f", "parcel = m[1].f, copy = parcel", "copy = (m[1].f |= false)",
]  # fmt: skip

# Ways to set job[1].age, which does not start at 0.
_JOBS = """typedef struct { bool runs; clock age; } job_t; job_t job[2] = {{false, 0}, {false, @1@}};
void restart(clock &c) { c = 0; } void renew(job_t &j) { restart(j.age); }
"""
_RENEWALS = ["job[1].age = 0", "restart(job[one].age)", "renew(job[1])", "renew(job[one])"]


class Groups:
    """Group g has the process Pg, perhaps a partner Qg, the clock x[g], the variable n[g] and channels ag, bg, ug."""

    def __init__(self, seed, *, is_served=False):
        self.random = rng = random.Random(seed)
        self.count = rng.choice([2, 2, 3])
        self.top = 1 if self.count == 3 else rng.choice([1, 2, 3])
        self.strict = rng.random() < 0.3
        self.arrays = rng.random() < 0.5  # then queries can quantify over groups, but cells are harder to tell apart
        self.traits = [rng.choice(["plain", rng.choice(TRAITS[:7])]), TRAITS[seed % len(TRAITS)], rng.choice(TRAITS)]
        self.traits = self.traits[: self.count]
        self.is_served = is_served
        self.groups, self.declarations = [], {}
        for group, trait in enumerate(self.traits):
            self.groups.append(self._group(group, paired=trait == "urgent channel" or rng.random() < 0.2))
            self._give(group, trait)
        if is_served:
            self._serve()
        self.templates = [template for group in self.groups for template in group]
        rng.shuffle(self.templates)

    def xta(self):
        groups = range(self.count)
        own = [f"clock x[{self.count}]; int[0,1] n[{self.count}];"] if self.arrays else []
        own += [f"clock x{g}; int[0,1] n{g};" for g in groups if not self.arrays]
        own += [f"chan a{g}; broadcast chan b{g}; urgent chan u{g};" for g in groups]
        system = ", ".join(template.name for template in self.templates)
        return xta(" ".join([*own, "int[0,2] count;", ROUNDABOUT, *self.declarations.values()]), self.templates, system)

    def _own(self, name, group):
        return f"{name}[{group}]" if self.arrays else f"{name}{group}"

    # Models

    def _atom(self, group, strict):
        op = self.random.choice(["<=", ">=", ">=", "=="] + ["<", ">"] * strict)
        return f"{self._own('x', group)} {op} @{self.random.randint(op == '<', self.top)}@"

    def _group(self, group, paired):
        """On its own, Pg can always let time pass: at each deadline it has an edge that sets its clock back."""
        rng, x, n = self.random, self._own("x", group), self._own("n", group)
        size = 2 if self.count == 3 else rng.choice([2, 3])
        invariants, edges = [], []
        for source in range(size):
            deadline = rng.randint(1, self.top)
            invariants.append(f"{x} <= @{deadline}@" if rng.random() < 0.6 else "")
            if invariants[-1] or source < size - 1 or rng.random() < 0.5:
                guard = [f"{x} >= @{rng.randint(rng.random() < 0.7, deadline)}@"]
                updates = [f"{x} = 0"] + [f"{n} = 1 - {n}"] * (rng.random() < 0.25)
                edges.append(Edge(source, (source + 1) % size, guard=guard, updates=updates))
        edges.append(Edge(rng.randrange(size), rng.randrange(size), guard=[self._atom(group, self.strict)]))
        templates = [Template(f"P{group}", "", invariants, [""] * size, edges)]
        if paired:
            edges[-1].sync = f"a{group}!"
            answers = [Edge(0, 1, sync=f"a{group}?"), Edge(1, rng.randrange(2), sync=f"a{group}?")]
            templates.append(Template(f"Q{group}", "", ["", ""], ["", ""], answers))
        return templates

    def _give(self, group, trait):
        """A group only ever depends on an earlier one."""
        rng, x, n = self.random, self._own("x", group), self._own("n", group)
        own, other = self.groups[group][0], rng.randrange(group or 1)
        edge, at = rng.choice(own.edges), rng.choice([0, *range(len(own.kinds))])
        match trait:
            case "time-lock":
                own.invariants[at] = f"{x} {rng.choice(['<=', '<'] if self.strict else ['<='])} @{self.top}@"
                own.edges[:] = [e for e in own.edges if e.source != at or rng.random() < 0.2]
            case "zeno":
                own.kinds[at] = rng.choice(["", "", "urgent", "commit"])
                own.edges.append(Edge(at, at))
            case "starts committed":
                own.kinds[0] = "commit"
                own.edges[0].guard = rng.choice([[], [], own.edges[0].guard])
            case "urgent channel":
                own.edges.append(Edge(at, rng.randrange(len(own.kinds)), sync=f"u{group}!"))
                self.groups[group][1].edges.append(Edge(0, rng.randrange(2), sync=f"u{group}?"))
            case "fails":
                edge.updates.append(rng.choice([f"{n}++", f"{n} = 1 / {n}", f"{n} -= 1"]))
            case "counts":
                for counted in (edge, rng.choice(self.groups[other][0].edges)):
                    counted.updates.append(rng.choice(["count++", "count++", "count = 1"]))
            case "listens" | "listens while committed":
                rng.choice([e for e in self.groups[other][0].edges if not e.sync] or [Edge(0, 0)]).sync = f"b{other}!"
                own.edges.append(Edge(at, rng.randrange(len(own.kinds)), sync=f"b{other}?", updates=[f"{n} = 1"]))
                if trait == "listens while committed":
                    own.kinds[at] = "commit"
            case "reads in a roundabout way":
                rng.choice(self.groups[other][0].edges).updates.append(rng.choice(_WRITES))
                edge.updates += [rng.choice(_READS), f"{n} = copy"]
            case "reads through a hook":
                effect = rng.choice([f"{n} = {self._own('n', other)}", f"{x} = 0", "count++", "m[1].f = false"])
                self.declarations["hook"] = f"{rng.choice(['before', 'after'])}_update {{ {effect} }}"
            case "reads a clock in a struct":
                self.declarations["jobs"] = _JOBS
                rng.choice(self.groups[other][0].edges).updates.append(rng.choice(_RENEWALS))
                edge.guard.append(f"job[{rng.choice(['1', 'one'])}].age {rng.choice(['<= @0@', '== @1@'])}")
                edge.updates.append(f"{n} = 1")
            case "listens through a library":
                self.declarations["library"] = LIBRARY
                self.declarations[f"seeded{group}"] = f"broadcast chan seeded{group};"
                own.edges.append(Edge(at, at, sync=f"seeded{group}?", updates=[f"{n} = draw() % 2"]))
                sends = Edge(0, 0, sync=f"seeded{group}!", updates=[f"reseed({self._own('n', other)} + 1)"])
                self.groups[other][0].edges.append(sends)
            case "reads":
                edge.guard.append(rng.choice([f"{self._own('n', other)} == 1", self._atom(other, self.strict)]))

    def _serve(self):
        """One more process has loops and a clock for each group. Half of the time, one thing ties two of them."""
        rng, last = self.random, self.count - 1
        self.declarations["served"] = (
            f"clock quiet[{self.count}]; int[0,1] late[{self.count}]; broadcast chan beat[{self.count}];"
        )
        for group, templates in enumerate(self.groups):
            rng.choice([e for e in templates[0].edges if not e.sync] or [Edge(0, 0)]).sync = f"beat[{group}]!"
        each, bound = f"i : int[0,{last}]", f"@{rng.randint(1, self.top)}@"
        hears = Edge(
            0, 0, select=each, sync="beat[i]?", updates=["quiet[i] = 0"] + ["late[i] = 0"] * (rng.random() < 0.5)
        )
        waits = Edge(0, 0, select=each, guard=[f"quiet[i] >= {bound}"], updates=["quiet[i] = 0", "late[i] = 1"])
        server = Template("S", "", [f"forall ({each}) quiet[i] <= {bound}", ""], ["", ""], [hears, waits])
        match rng.randrange(14):
            case 0:
                waits.guard.append(f"late[{last} - i] == 1 || i == {last}")
            case 1:
                hears.updates.append(f"late[(i + 1) % {self.count}] = 1")
            case 2:  # only the loop lets it stay
                hears.updates[:], hears.select, hears.sync = [], "", "beat[0]?"
                server.edges.append(Edge(0, 1, sync="beat[0]?"))
            case 3:
                server.kinds[0], server.invariants[0], waits.guard = "commit", "", []
                server.edges.append(Edge(0, 1, guard=["late[0] == 1"]))
            case 4:
                waits.updates[1] = f"late[i] += i == {last}"
            case 5:
                server.edges += [Edge(0, 1, guard=[f"late[{last}] == 1"]), Edge(1, 1, updates=["late[0] = 1"])]
            case 6:
                server.invariants[0] += f" && 1 / (1 - late[{last}]) > 0"
        self.groups[-1].append(server)

    # Questions

    def _place(self, group):
        template = self.random.choice(self.groups[group])
        return f"{template.name}.l{self.random.randrange(len(template.kinds))}"

    def _about(self, group):
        place, atom = self._place(group), self._atom(group, strict=True)
        return self.random.choice([place, place, f"({place} && {atom})", f"{self._own('n', group)} == 1", atom])

    def _across(self):
        rng = self.random
        if self.arrays and rng.random() < 0.6:
            body = rng.choice(["n[i] == 1", "n[i] == 0", self._atom("i", True), f"n[i] && {self._atom('i', True)}"])
            return f"({rng.choice(['forall', 'exists'])} (i : int[0,{self.count - 1}]) {body})"
        op = rng.choice([" || ", " || ", " && ", " imply "])
        return f"({op.join(map(self._about, rng.sample(range(self.count), 2)))})"

    def _counting(self):
        """How many of some conditions hold. Now and then a term can be more than 1, or fail."""
        rng = self.random
        groups = [*range(self.count), rng.randrange(self.count)]
        terms = [rng.choice([self._place(g), self._place(g), f"({self._own('n', g)} == 1)"]) for g in groups]
        terms[-1] = rng.choice([terms[-1]] * 4 + ["count", f"2 * {terms[-1]}", f"(1 / {self._own('n', 0)} == 1)"])
        terms[:2] = (
            [f"(sum (i : int[0,{self.count - 1}]) n[i] == 1)"] if self.arrays and rng.random() < 0.5 else terms[:2]
        )
        return f"{' + '.join(terms)} {rng.choice(['<', '<=', '>', '>='])} {rng.randint(0, 3)}"

    def queries(self):
        rng = self.random
        g, h = (rng.choice([0, *range(self.count)]) for _ in range(2))
        extreme = rng.choice(["sup", "inf"])
        return [
            *(f"E<> {self._own('n', group)} == 1" for group, trait in enumerate(self.traits) if trait in TRAITS[10:]),
            *(f"E<> late[0] == 1 && {self._about(0)}" for _ in range(3 * self.is_served)),
            f"E<> {self._place(g)} && {self._about(g)}",
            f"A[] !({self._about(h)})",
            f"E<> {self._across()}",
            f"A[] {self._across()}",
            rng.choice(["A[] not deadlock", f"E<> deadlock && {self._about(g)}"]),
            f"sup{{{self._place(g)}}}: {self._own('x', g)}",
            f"{extreme}{{{rng.choice([self._about(h), self._across()])}}}: {self._own(rng.choice('xn'), g)}",
            rng.choice([f"A<> {self._about(g)}", f"E[] !({self._about(g)})"]),
            f"{rng.choice(['A<>', 'E[]'])} {self._across()}",
            f"{self._about(g)} --> {self._about(rng.choice([g, h]))}",
            *(f"{kind} {self._counting()}" for kind in ("A[]", "E<>")),
        ]
