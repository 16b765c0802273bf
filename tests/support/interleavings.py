"""Networks of two to four processes whose steps are mostly private, and questions about them, from a seed.

A checker that lets some processes go first loses the runs in which they wait. Each trait plants a step that looks as if
it could go first, and a goal that only such a run reaches. Around it are steps that really can.
"""

import random
import re

from support.networks import Edge, Template, xta

_UNTIMED = (
    "private cycle",
    "seen location",
    "seen variable",
    "enters committed",
    "cannot fire",
    "shares through an invariant",
    "shares through a function",
    "shares through a reference",
    "shares through an index",
    "blocked until later",
    "partner comes later",
    "listener comes later",
    "becomes a listener",
    "fails",
    "tangled",
    "seen by a hook",
)
_TIMED = (
    "enters urgent",
    "enters an invariant",
    "offers an urgent channel",
    "clock guard",
    "clock reset",
    "seen clock",
    "shares a clock",
    "shares a clock through an invariant",
    "shares a clock in a struct",
)
_CROWDED = ("priorities", "waits for a third")  # these may need a third process
TRAITS = (*_UNTIMED, *_TIMED, *_CROWDED)

# For each pair of processes, with its number in place of #. Both s# and v#[1] are flags that start at 0.
_DECLARATIONS = """int[0,1] s#, go#, v#[2], one# = 1;
chan a#, c#[2]; broadcast chan b#, high#; urgent chan u#; urgent broadcast chan ub#;
void raise#() { s# = 1; }
void relay#() { if (one#) raise#(); }
bool is_low#() { return s# == 0; }
"""
_FUNCTIONS = """void lift(int[0,1] &flag) { flag = 1; }
bool is_down(const int[0,1] &flag) { return flag == 0; }
void restart(clock &c) { c = 0; }
"""

# An update, and a guard that it makes false.
_CONFLICTS = {
    "shares through a function": [("raise#()", "s# == 0"), ("relay#()", "s# == 0"), ("s# = 1", "is_low#()")],
    "shares through a reference": [
        ("lift(s#)", "s# == 0"),
        ("s# = 1", "is_down(s#)"),
        ("alias = 1", "s# == 0"),
        ("s# = 1", "alias == 0"),
    ],
    "shares through an index": [
        ("v#[one#] = 1", "v#[1] == 0"),
        ("v#[1] = 1", "v#[one#] == 0"),
        ("v#[1] = 1", "(forall (i : int[0,1]) v#[i] == 0)"),
        ("(one# ? v#[1] : v#[0]) = 1", "v#[1] == 0"),
    ],
}


class _Process:
    """A template that grows from its location `at`. It alone uses its `variable`."""

    def __init__(self, name, kind=""):
        self.name, self.variable, self.at = name, f"n{name}", 0
        self.template = Template(name, "", [""], [kind], [])

    @property
    def place(self):
        return f"{self.name}.l{self.at}"

    def edge(self, target, guard="", update="", sync=""):
        edge = Edge(self.at, target, guard=[guard] * bool(guard), sync=sync, updates=[update] * bool(update))
        self.template.edges.append(edge)

    def fork(self, guard="", update="", sync="", *, kind="", invariant=""):
        """Adds an edge to a new location, and returns that."""
        self.template.kinds.append(kind)
        self.template.invariants.append(invariant)
        self.edge(len(self.template.kinds) - 1, guard, update, sync)
        return len(self.template.kinds) - 1

    def step(self, *labels, **named):
        self.at = self.fork(*labels, **named)
        return self


class Interleavings:
    """Pair p has the processes Pp, with the planted step, and Qp. Only pair 0 has clocks: x, and y that nothing sets.

    R and S are bystanders, unless a trait needs R. With `stopwatches` the planted step starts or stops x, and the
    network is for a Trial that has them too.
    """

    def __init__(self, seed, *, stopwatches=False):
        self.random = rng = random.Random(seed)
        self.traits = ["stopwatch" if stopwatches else TRAITS[seed % len(TRAITS)]]
        if self.traits[0] not in _CROWDED and rng.random() < 0.3:
            self.traits.append(rng.choice(_UNTIMED))
        self.top = rng.choice([1, 1, 2]) if len(self.traits) == 1 else 1
        self.frozen = rng.choice([0, 0.3, 0.8])  # the share of urgent and committed locations among the private ones
        self.processes, self.goals, self.extras, self.outranks = [], [], "", False
        for pair, trait in enumerate(self.traits):
            self._plant(pair, trait)
        for name in "RS":
            taken = [process.name for process in self.processes]
            if len(taken) < 4 and name not in taken and rng.random() < (0.6 if name == "R" else 0.3):
                self._bystander(name, timed=name == "R" and self.top == 1 and rng.random() < 0.5)
        rng.shuffle(self.processes)

    def xta(self):
        templates, instances = [], ""
        for process in self.processes:
            own = process.template
            if "alias" in repr(own.edges):
                own = Template(f"{own.name}_t", "int[0,1] &alias", own.invariants, own.kinds, own.edges)
                instances += f"{process.name} = {own.name}(s{process.name[1]});\n"
            templates.append(own)
        names = [process.name for process in self.processes]
        system = f"{', '.join(name for name in names if name != 'R')} < R" if self.outranks else ", ".join(names)
        body = xta("", templates, system).replace("\nsystem ", f"\n{instances}system ")
        declarations = [f"clock {clock};" for clock in self._clocks()]
        declarations += [f"int[0,1] {process.variable};" for process in self.processes]
        declarations += [_DECLARATIONS.replace("#", str(pair)) for pair in range(len(self.traits))]
        return " ".join(declarations) + _FUNCTIONS + self.extras + body

    def _clocks(self):
        return sorted(set(re.findall(r"\b[xyz]\b", repr([self.goals, [p.template for p in self.processes]]))))

    # Models

    def _kind(self):
        return self.random.choice(["urgent", "commit"]) if self.random.random() < self.frozen else ""

    def _process(self, name, longest):
        """It starts with a chain of private steps that take no time, and ends in an ordinary location."""
        rng = self.random
        kinds = [*(self._kind() for _ in range(rng.randint(0, longest))), ""]
        process = _Process(name, kinds[0])
        for kind in kinds[1:]:
            process.step(update=rng.choice(["", f"{process.variable} = 1"]), kind=kind)
            if rng.random() < 0.2:
                process.template.edges.append(Edge(process.at - 1, process.at))
        self.processes.append(process)
        return process

    def _bystander(self, name, timed):
        rng, process = self.random, self._process(name, 1)
        if timed:
            process.template.invariants[process.at] = rng.choice(["", "z <= @1@"])
            process.step(rng.choice(["", "z >= @1@", "z == @1@", "z > @0@"]), rng.choice(["", "z = 0"]))
        else:
            process.step(update=f"{process.variable} = 1 - {process.variable}")
        if rng.random() < 0.3:
            process.edge(0, update="z = 0" * timed)

    def _plant(self, pair, trait):
        longest = 2 if len(self.traits) == 1 else 1
        p, q = self._process(f"P{pair}", longest), self._process(f"Q{pair}", longest)
        give = self._timed if trait in (*_TIMED, "stopwatch") else self._untimed
        self.goals += [goal.replace("#", str(pair)) for goal in give(trait, p, q)]
        for template in (process.template for process in self.processes):
            template.invariants[:] = [text.replace("#", str(pair)) for text in template.invariants]
            for edge in template.edges:
                edge.sync = edge.sync.replace("#", str(pair))
                for texts in (edge.guard, edge.updates):
                    texts[:] = [text.replace("#", str(pair)) for text in texts]

    def _untimed(self, trait, p, q):
        """Extends both processes, and returns the goals.

        A goal of `p` lies one step beyond the planted choice, so that a query does not see the choice itself.
        """
        rng = self.random
        match trait:
            case "private cycle":
                self._cycle(p)
                q.step()
            case "seen location":
                before = p.place, q.place
                return [f"{before[0]} && {q.step().place}", f"{p.step().place} && {before[1]}"]
            case "seen variable":
                p.step(update=rng.choice(["s# = 1", "raise#()", "lift(s#)"]))
                q.step(update=rng.choice(["v#[1] = 1", "v#[one#] = 1"]))
                return [f"{rng.choice(['s# == 0', 'is_low#()'])} && v#[1] == 1", "s# == 1 && v#[one#] == 0"]
            case "seen by a hook":
                p.step(update="s# = 1")
                q.step(update="v#[1] = 1").step()
                pair = p.name[1]
                self.extras += f"after_update {{ go{pair} |= v{pair}[1] && !s{pair} }}" * ("update" not in self.extras)
                return ["go# == 1"]
            case "enters committed":
                self._spoil(p.step(kind="commit"))
                q.step("s# == 0")
            case "cannot fire":
                p.template.kinds[p.at] = rng.choice(["", "urgent"])
                p.step(**rng.choice([{"guard": "s# == 1"}, {"invariant": "s# == 1"}, {"sync": "a#!"}]))
                q.step()
            case "shares through an invariant":
                if rng.random() < 0.5:
                    p.step(update="s# = 1")
                    q.step(invariant=rng.choice(["s# == 0", "is_low#()"]))
                else:
                    p.step(invariant=rng.choice(["s# == 0", "is_low#()"]))
                    q.step(update="s# = 1")
            case "shares through a function" | "shares through a reference" | "shares through an index":
                update, guard = rng.choice(_CONFLICTS[trait])
                p.step(update=update)
                q.step(guard)
            case "blocked until later":
                p.fork()
                q.step().step(update="s# = 1")
                return [f"{p.step(**{rng.choice(['guard', 'invariant']): 's# == 1'}).step().place} && {q.place}"]
            case "partner comes later":
                ends = rng.choice([("a#!", "a#?"), ("u#!", "u#?"), ("b#!", "b#?"), ("c#[one#]!", "c#[1]?")])
                own, other = rng.sample(ends, 2)
                p.fork()
                p.step(sync=own).step()
                return [f"{p.place} && {q.step().place}", q.step(sync=other).place]
            case "listener comes later":
                p.step(sync="b#!")
                return [f"{q.step().place} && s# == 0", q.step(sync="b#?").place]
            case "becomes a listener":
                p.step().fork(sync="b#?")
                q.step(update="s# = 1", sync="b#!")
                return [f"{p.step('s# == 1').place} && {q.place}"]
            case "fails":
                if rng.random() < 0.5:
                    self._cycle(p)
                    q.step().step(update=f"{q.variable} = 2")
                else:
                    p.step(update="s# = 1")
                    q.step(**rng.choice([{"guard": "1 / s# == 1"}, {"update": f"{q.variable} = 1 / s#"}]))
            case "tangled":
                self._tangle(p)
                self._tangle(q)
            case "priorities":
                if rng.random() < 0.5:
                    self.extras += "chan priority default < high0;"
                    p.step().step(update="s# = 1", sync="high#!")
                else:
                    self.outranks = True
                    p.step().step(sync="a#!")
                    self._process("R", 0).step(update="s# = 1", sync="a#?")
                q.step("s# == 0")
            case "waits for a third":
                p.fork()
                self._process("R", 0).step("go# == 1", "s# = 1")
                return [f"{p.step('s# == 1').step().place} && {q.step(update='go# = 1').place}"]
        return [q.place]

    def _timed(self, trait, p, q):
        rng, top = self.random, f"@{self.top}@"
        match trait:
            case "enters urgent":
                self._spoil(p.step(kind="urgent"))
            case "enters an invariant":
                self._spoil(p.step(invariant=rng.choice([f"x <= @{self.top - 1}@", f"x < {top}"])))
            case "offers an urgent channel":
                channel = rng.choice(["u#", "ub#"])
                p.step().step(update="s# = 1", sync=f"{channel}!")
                q.edge(q.at, sync=f"{channel}?")
            case "clock guard":
                p.fork()
                p.step(rng.choice([f"x >= {top}", f"x == {top}", "x > @0@"])).step()
                return [p.place, q.step("y <= @0@").place]
            case "clock reset":
                p.step(update=rng.choice(["x = 0", "restart(x)"])).step(f"x <= @0@ && y >= {top}")
                q.step()
                return [p.place]
            case "stopwatch":
                if rng.random() < 0.5:
                    p.step(invariant="x' == 0").step(f"x >= {top}")
                else:
                    p.template.invariants[p.at] = "x' == 0"
                    p.step().step(f"x <= @0@ && y >= {top}")
                q.step()
                return [p.place]
            case _:
                return self._while_urgent(trait, p.step(f"x == {top}", "go# = 1", kind="urgent"), q)
        return [q.step(f"y >= {top} && s# == 0").place]

    def _while_urgent(self, trait, p, q):
        """`p` has just become urgent, with both clocks at the top. So even its timed steps may go first."""
        reset, unchanged = self.random.choice(["x = 0", "restart(x)"]), f"x >= @{self.top}@ && y <= @{self.top}@"
        if trait == "shares a clock through an invariant":
            p.fork()
            p.step(invariant="x <= @0@").step()
            return [f"{p.place} && {q.step('go# == 1', reset).place}"]
        if trait == "shares a clock in a struct":
            self.extras += "typedef struct { clock age; } job_t; job_t job; void renew(job_t &j) { restart(j.age); }"
            reset, unchanged = "renew(job)", unchanged.replace("x", "job.age")
        p.step(update=reset)
        if trait == "seen clock":
            return [f"{q.step('go# == 1').place} && {unchanged}"]
        return [q.step(f"go# == 1 && {unchanged}").place]

    def _spoil(self, process):
        """The process stays where it is, or leaves by raising the flag that the other needs low."""
        if self.random.random() < 0.7:
            process.step(update="s# = 1")

    def _cycle(self, process):
        rng, start = self.random, process.at
        for _ in range(rng.randint(0, 2)):
            process.step(kind=rng.choice(["", "", "urgent"]))
        process.edge(start, update=rng.choice(["", f"{process.variable} = 1 - {process.variable}"]))

    def _tangle(self, process):
        """Steps with no plan behind them, for what no other trait foresees."""
        rng = self.random
        labels = {
            "guard": ["s# == 0", "s# == 1", "go# == 1"],
            "update": ["s# = 1 - s#", "go# = 1"],
            "sync": ["a#!", "a#?", "b#!", "b#?", "u#!", "u#?"],
        }
        for add in [process.step, *rng.choices([process.step, process.fork], k=2), process.step]:
            add(**{name: rng.choice(texts) for name, texts in labels.items() if rng.random() < 0.3}, kind=self._kind())
        if rng.random() < 0.4:
            process.edge(rng.randrange(process.at))

    # Questions

    def _place(self):
        process = self.random.choice(self.processes)
        return f"{process.name}.l{self.random.randrange(len(process.template.kinds))}"

    def queries(self):
        """The first ones ask for the goals."""
        rng = self.random
        goal, variable = rng.choice(self.goals), rng.choice(self.processes).variable
        item = rng.choice([variable, "s0", *self._clocks()])
        return [
            *(rng.choice([f"E<> {each}", f"A[] !({each})"]) for each in self.goals),
            f"E<> {self._place()} && {rng.choice([self._place(), f'{variable} == 1', 's0 == 0'])}",
            f"sup: {variable}",
            f"{rng.choice(['sup', 'inf'])}{{{goal}}}: {item}",
            f"{rng.choice(['sup', 'inf'])}{{{self._place()}}}: {rng.choice(self._clocks() or ['s0'])}",
            rng.choice(["A[] not deadlock", f"E<> deadlock && {goal}", f"E<> deadlock && !({goal})"]),
            rng.choice([f"A<> {goal}", f"E[] !({goal})", f"{self._place()} --> {goal}", f"{goal} --> {self._place()}"]),
        ]
