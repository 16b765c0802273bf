"""Small planning problems, from a seed: jobs that share locks, and walkers that share a boat.

Many have one flaw in what the bounds look for: a lock that is not always taken or given back, a clock that another
process sets, a tally that drifts. Time constants are written `@3@`, as in networks.py.
"""

import random
import re

LOCKS = "flag", "owner", "semaphore", "mask", "machine", "timer", "neighbours", "broadcast"


class _Drawn:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.is_strict, self.is_priced, self.has_flaws = rng.random() < 0.25, rng.random() < 0.6, rng.random() < 0.6
        self.has_rates, self.has_ceilings = self.is_priced and rng.random() < 0.7, rng.random() < 0.5

    def flaw(self, chance=0.1):
        return self.has_flaws and self.rng.random() < chance

    def at_least(self, clock, bound):
        return f"{clock} {'>' if self.is_strict and self.rng.random() < 0.4 else '>='} {bound}"

    def place(self, name, *invariants):
        rate = self.has_rates and self.rng.random() < 0.5 and f"cost' == {self.rng.choice([1, 1, 2, 3, '1 + n'])}"
        text = " && ".join(filter(None, (*invariants, rate)))
        return f"{name} {{ {text} }}" if text else name

    def edge(self, source, target, guards=(), sync="", updates=()):
        price = self.is_priced and self.rng.random() < 0.4 and f"cost += {self.rng.choice([1, 2, 5, 'n'])}"
        updates = [*updates, price, self.flaw(0.05) and self.rng.choice(["n = 1 - n", "n = 1 - n", "n++"])]
        parts = (
            ("guard", " && ".join(filter(None, guards))),
            ("sync", sync),
            ("assign", ", ".join(filter(None, updates))),
        )
        return f"{source} -> {target} {{ {' '.join(f'{word} {text};' for word, text in parts if text)} }}"

    def process(self, name, places, edges, local="", kinds=""):
        start = re.match(r"\w+", places[0])[0]
        head = f"process {name}() {{ {local} state {', '.join(places)}; {kinds} init {start};"
        return f"{head}\n  trans {', '.join(edges)}; }}\n"

    def text(self, declarations, processes):
        names = re.findall(r"process (\w+)", body := "".join(processes))
        between = " < " if self.flaw(0.1) else ", "
        start = self.flaw(0.1) * " = @1@"
        return f"clock now{start}; int[0,1] n; {declarations}\n{body}system {between.join(names)};"


class Shop(_Drawn):
    def __init__(self, seed):
        super().__init__(seed)
        rng = self.rng
        self.lock, self.jobs, self.machines = rng.choice(LOCKS), rng.choice([2, 2, 3, 3]), rng.choice([1, 2, 2])
        self.capacity = rng.choice([1, 2, 2]) if self.lock == "semaphore" else 1
        processes = [self._job(job) for job in range(self.jobs)]
        if self.lock in ("machine", "timer", "broadcast"):
            processes += [self._machine(machine) for machine in range(self.machines)]
        every = " && ".join(f"J{job}.done" for job in range(self.jobs))
        total = " + ".join(f"J{job}.done" for job in range(self.jobs))
        goals = [
            every,
            every,
            f"finished == {self.jobs}",
            f"finished >= {self.jobs - 1}",
            f"{total} >= 2",
            "Watch.over",
        ]
        self.goal = rng.choice([*goals, "J0.done || J1.done && n == 0", "J0.done && J1.r0", "J0.done && x1 >= @2@"])
        if self.goal == "Watch.over" or rng.random() < 0.2:
            watching = self.place("watching", rng.random() < 0.3 and f"now <= @{rng.randint(2, 7)}@")
            processes.append(
                self.process("Watch", [watching, "over"], [self.edge("watching", "over", ["finished > 1"])])
            )
        declarations = f"""clock x0, x1, x2, y0, y1; int[0,3] finished; int[0,3] asked; bool busy[2]; int[0,3] mask;
            int[-1,2] owner[2] = {{-1, -1}}, on[3] = {{-1, -1, -1}}; int free[2] = {{{self.capacity}, {self.capacity}}};
            {"broadcast " * (self.lock == "broadcast")}chan take[2], give[2];"""
        self.model = self.text(declarations, processes)

    def _locking(self, job, m, time):
        """The guard, synchronisation and update with which a job takes a machine, and the last two to give it back."""
        amount = self.rng.randint(1, self.capacity)
        return {
            "flag": (f"!busy[{m}]", "", f"busy[{m}] = true", "", f"busy[{m}] = false"),
            "owner": (f"owner[{m}] < 0", "", f"owner[{m}] = {job}", "", f"owner[{m}] = -1"),
            "semaphore": (f"free[{m}] >= {amount}", "", f"free[{m}] -= {amount}", "", f"free[{m}] += {amount}"),
            "mask": (f"!(mask & {1 << m})", "", f"mask |= {1 << m}", "", f"mask &= {3 - (1 << m)}"),
            "machine": ("", f"take[{m}]!", "", f"give[{m}]!", ""),
            "timer": ("", f"take[{m}]!", f"asked = {time}", f"give[{m}]?", ""),
            "neighbours": (f"(forall (k : int[0,2]) on[k] != {m})", "", f"on[{job}] = {m}", "", f"on[{job}] = -1"),
            "broadcast": (f"!busy[{m}]", f"take[{m}]!", "", f"give[{m}]!", ""),
        }[self.lock]

    def _job(self, job):
        rng, places, edges, hurried = self.rng, [], [], []
        tasks = rng.choice([1, 2, 2] if self.jobs == 2 else [1, 1, 2])
        for task in range(tasks):
            waiting, following = f"w{task}", "done" if task + 1 == tasks else f"w{task + 1}"
            places.append(self.place(waiting, self.flaw() and f"x{job} <= @{rng.randint(0, 2)}@"))
            hurried += [waiting] * (task > 0 and self.flaw())
            for running in [f"r{task}", f"s{task}"][: rng.choice([1, 1, 1, 2])]:
                time, clock = rng.randint(1, 3), f"x{rng.randrange(self.jobs) if self.flaw() else job}"
                is_free, take, mark, give, unmark = self._locking(job, rng.randrange(self.machines), time)
                is_own = self.lock != "timer"
                ceiling = f"{clock} <= @{time + (self.is_strict or rng.random() < 0.3)}@"
                places.append(self.place(running, self.has_ceilings and is_own and ceiling))
                release = rng.random() < 0.15 and self.at_least("now", f"@{rng.randint(1, 3)}@")
                reset = is_own and not self.flaw() and f"{clock} = @{rng.randint(1, 2) * self.flaw()}@"
                edges.append(self.edge(waiting, running, [not self.flaw() and is_free, release], take, [mark, reset]))
                guards = [is_own and self.at_least(clock, f"@{time}@"), self.flaw() and f"now <= @{rng.randint(2, 6)}@"]
                guards.append(self.flaw(0.04) and f"{clock} - now <= -@1@")
                counts = following == "done" and f"finished {'= 2' if self.flaw() else '++'}"
                edges.append(self.edge(running, following, guards, give, [not self.flaw(0.05) and unmark, counts]))
                if self.flaw():
                    edges.append(self.edge(running, rng.choice([waiting, running, following]), [], give, [unmark]))
        kinds = f"{rng.choice(['urgent', 'commit'])} {', '.join(hurried)};" * bool(hurried)
        return self.process(f"J{job}", [*places, self.place("done")], edges, kinds=kinds)

    def _machine(self, m):
        is_timed, marks = self.lock == "timer", self.lock == "broadcast"
        busy = self.place("working", is_timed and self.has_ceilings and f"y{m} <= @1@ * (d + {+self.is_strict})")
        updates = [is_timed and f"d = asked, asked = 0, y{m} = 0", marks and f"busy[{m}] = true"]
        edges = [self.edge("idle", "working", [], f"take[{m}]?", updates)]
        guard = (is_timed and self.at_least(f"y{m}", "@1@ * d")) or (marks and self.flaw(0.3) and "now >= @2@")
        updates = ["d = 0", marks and f"busy[{m}] = false"]
        edges.append(self.edge("working", "idle", [guard], f"give[{m}]{'!' if is_timed else '?'}", updates))
        if self.flaw():
            edges.append(self.edge("working", self.rng.choice(["idle", "working"]), [], "", [f"y{m} = 0"]))
        return self.process(f"M{m}", [self.place("idle"), busy], edges, "int[0,3] d;")


class Ferry(_Drawn):
    """They get off one by one, or all on a broadcast from any of them."""

    def __init__(self, seed):
        super().__init__(seed)
        rng = self.rng
        count, together = rng.choice([2, 3, 3]), rng.random() < 0.5
        processes = [self._walker(number, together) for number in range(count)]
        edges = [self.edge("rest", "offered", [], "grab?"), self.edge("offered", "single")]
        edges.append(self.edge("offered", "single" if together else "pair", [], "grab?"))
        edges.append(self.edge("single", "rest", [], "drop?", [not self.flaw() and "side = 1 - side"]))
        edges.append(self.edge("pair", "single", [], "drop?"))
        if self.flaw(0.3):
            edges.append(self.edge("rest", "rest", [self.at_least("z", "@2@")], "", ["side = 0", "z = 0"]))
        kinds = "" if self.flaw(0.2) else f"{rng.choice(['urgent', 'commit', 'commit'])} offered;"
        processes.append(
            self.process("Boat", list(map(self.place, ["rest", "offered", "single", "pair"])), edges, kinds=kinds)
        )
        every = " && ".join(f"W{number}.far" for number in range(count))
        self.goal = rng.choice(
            [every, every, every, f"{every} && side == 0", "W0.far && W1.returning", "W0.far && W1.near"]
        )
        declarations = (
            f"clock x0, x1, x2, z; int[0,1] side; int[0,2] last; chan grab; {'broadcast ' * together}chan drop;"
        )
        self.model = self.text(declarations, processes)

    def _walker(self, number, together):
        rng, pace, edges, places = self.rng, self.rng.randint(1, 3), [], []
        clock = f"x{0 if self.flaw() else number}"
        for side, (bank, water, other) in enumerate([("near", "going", "far"), ("far", "returning", "near")]):
            ceiling = self.has_ceilings and f"{clock} <= @{rng.randint(pace + self.is_strict, 4)}@"
            places += [self.place(bank), self.place(water, ceiling)]
            updates = [not self.flaw() and f"{clock} = @{+self.flaw()}@", together and f"last = {number}"]
            edges.append(self.edge(bank, water, [not self.flaw() and f"side == {side}"], "grab!", updates))
            guards = [self.at_least(clock, f"@{pace}@"), together and rng.random() < 0.7 and f"last == {number}"]
            edges.append(self.edge(water, other, guards, "drop!", [together and not self.flaw(0.3) and "last = 0"]))
            if together:
                edges.append(
                    self.edge(water, other, [self.flaw() and rng.choice(["n == 0", f"{clock} >= @1@"])], "drop?")
                )
        if self.flaw():
            edges.append(self.edge("near", "far", [self.at_least("now", "@3@")]))
        return self.process(f"W{number}", places, edges)


def with_prices(text, rng):
    """Of a network from networks.py."""

    def rated(found):
        rate = rng.random() < 0.5 and f"cost' == {rng.choice([1, 2, 3, 'n'])}"
        invariant = " && ".join(filter(None, (found[2] and f"({found[2]})", rate)))
        return f"{found[1]} {{ {invariant} }}" if invariant else found[1]

    text = re.sub(r"\bstate [^;]*;", lambda line: re.sub(r"\b(l\d)(?: \{([^}]*)\})?", rated, line[0]), text)
    return re.sub(r"\bassign ", lambda _: f"assign cost += {rng.choice([0, 1, 2, 'n'])}, ", text)
