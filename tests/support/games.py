"""Small games from a seed, and a plain solver for them: the regions on the interpreter, and the rules as fixpoints."""

import random
from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import floor

import tacheck
from support.oracle import TooLarge
from tacheck.language.loading import formula_of
from tacheck.language.typecheck.queries import check_predicate
from tacheck.model.interpreter.semantics import Semantics, location
from tacheck.model.interpreter.window import NOW
from tacheck.model.network import is_controllable
from tacheck.verify.result import Verdict

TOP = 3  # the largest constant


class Drawn:
    """Ties, narrow windows and answers that must come between two ticks are likely."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.clocks, self.count = ["x", "y", "z"][: rng.choice([1, 2, 2, 2, 3])], rng.choice([1, 2, 2, 3])
        self.top = rng.randint(1, TOP if len(self.clocks) < 3 else 2)
        self.strictness, self.hurry = rng.choice([0, 0.5, 0.8]), rng.choice([0, 0.15, 0.3])
        self.has_differences, self.may_fail = len(self.clocks) > 1 and rng.random() < 0.12, rng.random() < 0.1
        self.is_watched = random.Random(-seed).random() < 0.3  # late processes can be caught, which ends the search
        self.sizes = [rng.randint(2, 5 if self.count == 1 else 3) for _ in range(self.count)]
        system = rng.choice([", "] * 8 + [" < "]).join("PQR"[: self.count])
        processes = "\n".join(map(self._process, "PQR", self.sizes))
        channels = "chan a; broadcast chan b; urgent chan u;"
        self.text = f"clock {', '.join(self.clocks)}; int[0,2] n; {channels}\n{processes}\nsystem {system};"

    def _bound(self):
        rng = self.rng
        term = " - ".join(rng.sample(self.clocks, 2 if self.has_differences and rng.random() < 0.3 else 1))
        op = rng.choice(["<", ">"] if rng.random() < self.strictness else ["<=", ">=", ">=", "=="])
        return f"{term} {op} {'n' if rng.random() < 0.05 else rng.randint(0, self.top)}"

    def _edge(self, source, target):
        rng = self.rng
        sync = (
            rng.choice(["a!", "a?", "a!", "a?", "b!", "b?", "u!", "u?"])
            if self.count > 1 and rng.random() < 0.3
            else ""
        )
        guards = [self._bound() for _ in range(0 if sync[:1] == "u" else rng.choice([0, 1, 1, 2]))]
        guards += [f"n {rng.choice(['==', '!=', '<'])} {rng.randint(1, 2)}"] * (rng.random() < 0.2)
        updates = [f"{x} = {int(rng.random() < 0.1)}" for x in self.clocks if rng.random() < 0.35]
        updates += [rng.choice(["n = (n + 1) % 3", "n = 0", *["n++"] * self.may_fail])] * (rng.random() < 0.3)
        parts = ("guard", " && ".join(guards)), ("sync", sync), ("assign", ", ".join(updates))
        labels = " ".join(f"{word} {text};" for word, text in parts if text)
        return f"l{source} {rng.choice(['->', '->', '-u->'])} l{target} {{ {labels} }}"

    def _process(self, name, size):
        rng = self.rng
        ceilings = (f" {{ {rng.choice(self.clocks)} <= {rng.randint(1, self.top)} }}" for _ in range(size))
        places = ", ".join(f"l{at}{ceiling * (rng.random() < 0.45)}" for at, ceiling in enumerate(ceilings))
        kinds = "".join(
            f" {rng.choice(['urgent', 'commit'])} l{at};" for at in range(size) if rng.random() < self.hurry
        )
        ends = [(at, (at + 1) % size) for at in range(size - rng.randint(0, 1))]
        ends += [(rng.randrange(size), rng.randrange(size)) for _ in range(rng.randint(1, size))]
        edges = ",\n    ".join(self._edge(*pair) for pair in ends)
        if self.is_watched:
            late = (f"l{at} -u-> l{size - 1} {{ guard {self._bound()}; }}" for at in range(size - 1))
            edges += "".join(f",\n    {edge}" for edge in late if rng.random() < 0.7)
        return f"process {name}() {{ state {places};{kinds} init l0;\n  trans {edges}; }}"

    def predicate(self):
        rng = self.rng
        place = f"{'PQR'[(which := rng.randrange(self.count))]}.l{rng.randrange(1, self.sizes[which])}"
        more = rng.choice(["", "", "", f" && {self._bound()}", f" || {self._bound()}", " && n == 1"])
        return f"({place}{more})"


class Regions:
    """`mine`, `theirs` and `later` have each state's successors."""

    def __init__(self, model, drawn, most=1500):
        self.system, top = model._loaded.system, max(drawn.top, 2) + drawn.has_differences
        self.semantics, self.states, numbers = Semantics(self.system.network), [], {}
        self.mine, self.theirs, self.later, self.forced, self.dead, self.fails = [], [], [], set(), set(), set()

        def number_of(state):
            values = [top + 1 if x > top else x for x in state.clocks]
            fractions = sorted({0, *(x % 1 for x in values)})
            gaps = (
                max(-top - 1, min(x - y, top + 1)) for x, y in combinations(state.clocks, 2) if drawn.has_differences
            )
            key = (
                state.cells,
                *((floor(x), fractions.index(x % 1)) for x in values),
                *((floor(g), g % 1 > 0) for g in gaps),
            )
            if numbers.setdefault(key, len(numbers)) == len(self.states):
                self.states.append(state)
            return numbers[key]

        number_of(self.semantics.initial())
        for number, state in enumerate(self.states):
            if len(self.states) > most:
                raise TooLarge
            moment = self.semantics.at(state)
            ways = [way for way in moment.transitions() if way.window.admits(0)]
            self.fails.update([number] * any(fault.window.admits(0) for fault in moment.faults))
            for own, is_mine in ((self.mine, True), (self.theirs, False)):
                own.append({number_of(moment.after(0, way)) for way in ways if is_controllable(way.action) == is_mine})
            fractions = [x % 1 for x in state.clocks if x <= top]
            room = Fraction(1 - max(fractions, default=0))
            is_stopped = moment.delays == NOW
            self.later.append(set() if is_stopped else {number_of(moment.after(room / 2 if 0 in fractions else room))})
            self.dead.update([number] * (is_stopped and not ways))
            self.forced.update([number] * (is_stopped and self._forces(moment, ways)))

    def _forces(self, moment, ways):
        def only_theirs(own):
            return bool(own) and not any(is_controllable(way.action) for way in own)

        for process in self.system.network.processes:
            place, bounds = location(process, moment.cells), self.semantics.discrete(moment.cells, [process]).invariants
            stops = place.urgent or place.committed or moment.window(bounds).last.at == 0
            if stops and only_theirs([way for way in ways if any(move.process is process for move in way.action)]):
                return True
        return only_theirs(ways)

    def where(self, text):
        predicate = check_predicate(formula_of(text), self.system)
        return {number for number, state in enumerate(self.states) if self.semantics.at(state).holds(predicate)}

    def pre(self, wanted, excused=()):
        return {
            state
            for state in range(len(self.states))
            if self.theirs[state] <= wanted
            if (self.mine[state] | self.later[state]) & wanted or state in self.forced or state in excused
        }

    def won(self, aim, safe, goal):
        def settled(step, states):
            while states != (states := step(states)):
                pass
            return states

        if aim == "U":
            return settled(lambda x: goal | (safe & self.pre(x)), set())
        if aim == "W":
            return settled(lambda x: goal | (safe & self.pre(x, self.dead)), safe | goal)
        return settled(lambda y: settled(lambda x: safe & ((goal & self.pre(y)) | self.pre(x)), set()), safe)

    def next_states(self, state, won=None):
        own = self.mine[state] | self.later[state]
        return self.theirs[state] | (own if won is None else own & won)

    def reached(self, won=None):
        found = [0]
        for state in found:
            found += self.next_states(state, won).difference(found)
        return set(found)

    def staying(self, states, won):
        while states != (states := {s for s in states if self.next_states(s, won) & states or s in self.dead}):
            pass
        return states


def _asked(model, query, engine, about):
    result = model.check_all([*query.split("; ")], engine=engine, timeout=60)[-1]
    assert result.error or result.dense or "only followed" in result.reason, f"{about}{query} on {engine}\n{result}"
    return result


def against_games(seed):
    """Each engine also checks its own strategies, and their rules; and each trace is a run of the interpreter."""
    drawn, counts = Drawn(seed), Counter()
    try:
        model = tacheck.loads(drawn.text)
        regions = Regions(model, drawn)
    except (TooLarge, tacheck.InvalidError, tacheck.UnsupportedError):
        return Counter(skipped=1)
    about, engines = f"seed {seed}\n{drawn.text}\n", ["states"] + ["sets"] * (not drawn.has_differences)
    p, q = f"!{drawn.predicate()}", drawn.predicate()
    p = f"!P.l{drawn.sizes[0] - 1}" if drawn.is_watched else p
    safe, goal, every = regions.where(p), regions.where(q), set(range(len(regions.states)))
    games = {
        f"A<> {q}": ("U", every, goal),
        f"A[{p} U {q}]": ("U", safe, goal),
        f"A[] {p}": ("W", safe, set()),
        f"A[{p} W {q}]": ("W", safe, goal),
        f"A[] ({p} && A<> {q})": ("[]", safe, goal),
    }
    for text, game in games.items():
        won = regions.won(*game)
        expected = {f"control: {text}": 0 in won}
        expected |= {f"E<> control: {text}": bool(won)} if drawn.rng.random() < 0.3 else {}
        for query, is_won in expected.items():
            for engine in engines:
                result = _asked(model, query, engine, about)
                if result.error:
                    assert regions.fails and result.error.kind == "runtime", f"{about}{query} on {engine}\n{result}"
                    counts["failures"] += 1
                    continue
                assert (result.verdict is Verdict.SATISFIED) == is_won, f"{about}{query} on {engine}\n{result}"
                counts[f"{'won' if is_won else 'lost'} on {engine}"] += 1
        if not regions.fails and (model.check(f"control: {text}", time="integer").verdict is Verdict.SATISFIED) != (
            0 in won
        ):
            counts["otherwise with whole delays"] += 1
    if not regions.fails and 0 in (won := regions.won("W", safe, set())):
        counts += _under(model, drawn, regions, won, f"strategy S = control: A[] {p}", engines, about)
    for text in (
        text for text, game in games.items() if game[0] == "U" and not regions.fails and 0 in regions.won(*game)
    ):
        for engine in engines:
            result = _asked(model, f"strategy S = control: {text}; A<> {q} under S", engine, about)
            assert result.verdict is Verdict.SATISFIED, f"{about}{text} on {engine}\n{result}"
    return counts


def _under(model, drawn, regions, won, definition, engines, about):
    p, q, reached, x = drawn.predicate(), drawn.predicate(), regions.reached(won), drawn.clocks[0]
    first, second = regions.where(p), regions.where(q)
    able = {state for state in reached if regions.theirs[state] or regions.mine[state] & won}
    while able != (able := able | {state for state in reached if regions.later[state] & able & won}):
        pass
    truths = {
        f"E<> {p}": bool(first & reached),
        f"A[] !{q}": not second & reached,
        f"E[] !{p}": 0 in regions.staying(reached - first, won),
        f"{p} --> {q}": not first & regions.staying(reached - second, won),
        "A[] not deadlock": reached <= able,
    }
    slot = [slot.name for slot in regions.system.network.slots].index("n")
    states = [regions.states[state] for state in first & reached]
    values = {f"sup{{{p}}}: n": max((state.cells[slot] for state in states), default=None)}
    if states and (least := min(state.clocks[0] for state in states)) <= drawn.top:
        values[f"inf{{{p}}}: {x}"] = floor(least)
    for engine in engines:
        for query, expected in (truths | values).items():
            result = _asked(model, f"{definition}; {query} under S", engine, about)
            found = result.values[0].value if query in values else result.verdict is Verdict.SATISFIED
            assert found == expected and not result.error, f"{about}{definition}; {query} on {engine}\n{result}"
    return Counter({"under a strategy": len(truths) + len(values)})
