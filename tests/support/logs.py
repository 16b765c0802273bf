"""Holds `conform` and `cover` against brute-force searches on the plain interpreter. Each check takes a seed."""

import random
import tempfile
from collections import Counter
from contextlib import contextmanager, nullcontext, suppress
from fractions import Fraction
from math import floor, lcm
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import tacheck
from support.differential import top_of
from support.locks import Locks
from support.networks import COMMON, Network, spell
from support.oracle import Oracle, TooLarge
from tacheck.model.interpreter.semantics import Semantics
from tacheck.tools.conform import follower
from tacheck.tools.conform.steps import Stepper
from tacheck.tools.conform.times import decimal


class Row(NamedTuple):
    time: Fraction
    event: str
    n: int | None = None


def csv_lines(rows):
    return ["time,event,n", *(f"{decimal(time)},{event},{'' if n is None else n}" for time, event, n in rows)]


def random_run(network, rng, steps, parts):
    """Each step's time, channel and `n` afterwards; then a closing wait. Most times are whole `parts`."""
    semantics, now, rows = Semantics(network), Fraction(0), []
    moment, slot = semantics.at(semantics.initial()), slot_of_n(network)
    for left in range(steps, -1, -1):
        ways = moment.transitions() if left else []
        way = rng.choice(ways) if ways else None
        window = way.window if way else moment.delays
        last = window.first.at + 2 if window.is_endless else window.last.at
        points = range(floor((now + window.first.at) * parts), floor((now + last) * parts) + 1)
        ends = [*points[:2], *points[-2:], *(rng.choice(points) for _ in range(8))]
        delays = [delay for point in ends if window.admits(delay := Fraction(point, parts) - now)]
        delay = rng.choice(delays) if delays else window.earliest()
        moment, now = moment.next(delay, way), now + delay
        event = "" if not way else None if way.channel is None else network.channels[way.channel].name
        rows.append(Row(now, event, moment.cells[slot]))
        if not way:
            break
    return rows


def slot_of_n(network):
    return [slot.name for slot in network.slots].index("n")


class BruteForce:
    """Goes through one state of each region of the model's clocks and the time, with a whole part for a unit.

    All values of a clock above `top` count as one. With stopwatches it finds only some of the runs.
    """

    def __init__(self, network, rows, observed, tolerance, top, most=1500):
        self.network, self.observed, self.tolerance, self.left = network, observed, tolerance, most
        self.parts = lcm(tolerance.denominator, *(row.time.denominator for row in rows))
        self.top = top
        self.semantics, self.fails, self.fitting = Semantics(network), False, 0
        self.states, slot = [(self.semantics.initial(), Fraction(0))], slot_of_n(network)
        for row in rows:
            following = [
                (state, now)
                for event, state, now in self.events(row.time + tolerance)
                if event == row.event and now >= row.time - tolerance and row.n in (None, state.cells[slot])
            ]
            if not following:
                break
            self.states, self.fitting = following, self.fitting + 1

    def events(self, until):
        """All that a row could record next, with the state after it and its time."""
        waiting, seen = list(self.states), set()
        while waiting:
            state, now = waiting.pop()
            clocks = (x if x <= self.top else self.top + 1 for x in state.clocks)
            scaled = [divmod(value * self.parts, 1) for value in (now, *clocks)]
            fractions = sorted({0, *(rest for _, rest in scaled)})
            region = state.cells, tuple((whole, fractions.index(rest)) for whole, rest in scaled)
            if region in seen or now > until:
                continue
            seen.add(region)
            self.left -= 1
            if self.left < 0:
                raise TooLarge
            yield "", state, now
            moment = self.semantics.at(state)
            for way in moment.transitions():
                if way.window.admits(0):
                    name = None if way.channel is None else self.network.channels[way.channel].name
                    if name:
                        yield name, moment.after(0, way), now
                    if name not in self.observed:
                        waiting.append((moment.after(0, way), now))
            self.fails |= any(fault.window.admits(0) for fault in moment.faults)
            is_on_a_line = any(not rest for _, rest in scaled)
            to_next = Fraction(1 - fractions[-1], self.parts)
            for delay in [to_next / 2, to_next] if is_on_a_line else [to_next]:
                if moment.delays.admits(delay):
                    waiting.append((moment.after(delay), now + delay))


def mutated(rows, events, rng, parts):
    rows, at, kind = list(rows), rng.randrange(len(rows)), rng.randrange(7)
    shift = Fraction(rng.choice([-1, 1]) * rng.choice([1, 1, 2, parts]), parts)
    if kind == 0 and len(rows) > 1:
        del rows[at]
    elif kind == 1:
        rows.insert(at, rows[at]._replace(event=rng.choice(events)))
    elif kind == 2:
        rows[at] = rows[at]._replace(event=rng.choice(events))
    elif kind == 3:
        rows[at] = rows[at]._replace(n=rng.randrange(3))
    else:
        end = at + 1 if kind == 4 else len(rows)
        rows[at:end] = [row._replace(time=max(row.time + shift, Fraction(0))) for row in rows[at:end]]
    return [row._replace(time=time) for row, time in zip(rows, sorted(row.time for row in rows), strict=True)]


@contextmanager
def eager_ages():
    """Short logs never get as far as general steps, or fill the memory; start with those, and forget often."""
    with (
        patch.multiple(follower, FIRST_STAKE=0, _MOST_REMEMBERED=300, _LONG=1),
        patch.object(follower.Follower, "_credit", 1_000_000),
    ):
        yield


def announcing(seed, features=None):
    """A network of networks.py, in which many of the edges that had no channel send on one that nobody hears."""
    rng, network = random.Random(f"logs {seed}"), Network(seed, features)
    for edge in (edge for template in network.templates for edge in template.edges):
        if not edge.sync and rng.random() < 0.55:
            edge.sync = f"o[{rng.randrange(3)}]!"
    return f"broadcast chan o[3];\n{network.xta()}"


def cyclic(seed):
    """Processes that go round for ever, through windows with strict ends or none, and hide about half their steps."""
    rng, lines = random.Random(seed), ["broadcast chan o[3]; int[0,2] n;"]
    strictness, count = rng.choice([0, 0.5, 1]), rng.choice([1, 1, 2])
    for name in "PQ"[:count]:
        size, states, edges = rng.randint(2, 3), [], []
        for at in range(size):
            low, is_strict = rng.randint(0, 2), rng.random() < strictness
            high, clock = low + rng.randint(is_strict, 2), "y" if count == 1 and rng.random() < 0.3 else "x"
            states.append(f"l{at} {{ x {'<' if is_strict else '<='} {high} }}" if rng.random() < 0.8 else f"l{at}")
            for target in {(at + 1) % size, rng.choice([(at + 1) % size, at, 0])}:
                sync = f"sync o[{rng.randrange(3)}]!;" * (rng.random() < 0.6)
                updates = ["x = 0" if rng.random() < 0.85 else "n = 0", *["y = 0"] * (rng.random() < 0.3)]
                updates += ["n = (n + 1) % 3"] * (rng.random() < 0.2)
                guard = f"{clock} {'>' if is_strict else '>='} {low}"
                edges.append(f"l{at} -> l{target} {{ guard {guard}; {sync} assign {', '.join(updates)}; }}")
        lines.append(f"process {name}() {{ clock x, y; state {', '.join(states)}; init l0;")
        lines.append("  trans " + ",\n    ".join(edges) + "; }")
    return "\n".join([*lines, f"system {', '.join('PQ'[:count])};"])


class LogTrial:
    def __init__(self, seed, text, steps, parts):
        self.rng = rng = random.Random(f"rows {seed}")
        self.seed, self.text, self.parts, self.counts = seed, text, parts, Counter()
        self.model = tacheck.loads(text)
        self.network = self.model._loaded.system.network
        atoms = self.model._verifier.prepared.facts.usage.atoms
        is_plain = all(atom.bound is not None and not atom.is_diagonal for atom in atoms)
        self.top = max((abs(atom.bound) for atom in atoms), default=0) if is_plain else 10**6
        run = random_run(self.network, rng, steps, parts)
        self.events = sorted({row.event for row in run if row.event is not None} | {"o[0]"})
        self.observed = [event for event in self.events if event and rng.random() < 0.8]
        self.tolerance = Fraction(rng.choice([0, 0, 0, 0, 1, 1, 2]), parts)
        shown = [row for row in run if row.event in ("", *self.observed) or (row.event and rng.random() < 0.3)]
        times = sorted(max(row.time + rng.randint(-1, 1) * self.tolerance, Fraction(0)) for row in shown)
        valued = rng.choice([0, 0.3, 1])
        self.rows = [
            Row(time, row.event, row.n if rng.random() < valued else None)
            for time, row in zip(times, shown, strict=True)
        ]

    def ask(self, rows):
        found = self.model.conform(csv_lines(rows), observe=self.observed, tolerance=self.tolerance, timeout=60)
        log = "\n".join(csv_lines(rows))
        self.about = f"seed {self.seed}\n{self.text}\n{log}\n{self.observed} within {self.tolerance}\n{found}"
        if found.trace and found.rows < follower.KEPT_ROWS and not found.error:
            assert self._explains(found.trace, rows[: found.rows]), self.about
        return found

    def _explains(self, trace, rows):
        """The interpreter has replayed it, so it is a run. This matches it with the rows in every way."""
        fitting, now, state, event = {0}, 0, trace.initial, None
        for step in (*trace.steps, None):
            for count, row in enumerate(rows):  # those without an event, while it waits
                is_timely = now - self.tolerance <= row.time <= (step.time if step else now) + self.tolerance
                if count in fitting and not row.event and is_timely and row.n in (None, state.variables["n"]):
                    fitting.add(count + 1)
            if step:
                now, state, event = step.time, step.state, step.channel
                fitting = (set() if event in self.observed else fitting) | {
                    count + 1
                    for count, row in enumerate(rows)
                    if count in fitting and row.event == event and abs(row.time - now) <= self.tolerance
                    if row.n in (None, state.variables["n"])
                }
        return len(rows) in fitting

    def accepts_its_run(self):
        found = self.ask(self.rows)
        has_stopwatch = "' ==" in self.text  # whose runs may need a finer grid than any that is tried
        assert found.conforms or (has_stopwatch and found.conforms is None), self.about
        self.counts["runs that conform"] += bool(found.conforms)

    def judge(self, rows):
        try:
            truth = BruteForce(self.network, rows, self.observed, self.tolerance, self.top)
        except TooLarge:
            self.counts["too large"] += 1
            raise
        found = self.ask(rows)
        if found.conforms is None:
            assert truth.fails if found.error and "' ==" not in self.text else "' ==" in self.text, self.about
            assert "' ==" in self.text or found.rows == truth.fitting < len(rows), self.about
            self.counts["failures" if found.error else "unknown, with stopwatches"] += 1
        elif found.conforms:  # `ask` has checked its run
            assert found.trace and (truth.fitting == len(rows) or "' ==" in self.text), self.about
            self.counts["logs that conform"] += 1
        else:
            assert found.line == truth.fitting + 2 and found.message and found.trace, self.about
            self.counts[f"mismatches {found.proof.split(',')[0].lower()}"] += 1
            if "' ==" not in self.text and "closure" not in found.proof:
                self._judge_windows(found, truth, rows[truth.fitting])

    def _judge_windows(self, found, truth, row):
        def region(time):
            return floor(time * truth.parts) * 2 + ((time * truth.parts).denominator > 1)

        until = row.time + self.tolerance + 1
        try:
            possible = {(event, region(now)) for event, _, now in truth.events(until) if event}
        except TooLarge:
            return
        possible = {(event, at) for event, at in possible if event in (*self.observed, row.event)}
        said = {
            (window.event, at)
            for window in found.allowed
            for at in range(region(window.from_) + ("from" in window.excludes), region(until) + 1)
            if window.to is None or at <= region(window.to) - ("to" in window.excludes)
        }
        assert said == possible, f"{self.about}\n{sorted(said ^ possible)}"
        self.counts["lists of windows"] += 1


def _against_brute_force(seed, text, steps):
    trial = LogTrial(seed, text, steps, random.Random(seed).choice([1, 1, 1, 1, 2, 2, 5]))
    with eager_ages() if seed % 2 else nullcontext():
        trial.accepts_its_run()
        with suppress(TooLarge):
            for _ in range(5):
                trial.judge(mutated(trial.rows, trial.events, trial.rng, trial.parts))
    return trial.counts


def against_mutated_logs(seed):
    return _against_brute_force(seed, spell(announcing(seed)), 8)


def against_logs_of_cycles(seed):
    return _against_brute_force(seed, cyclic(seed), 8)


def against_logs_by_closure(seed):
    """As if each log were too long and too fine for a grid that is exact."""
    with patch.object(Stepper, "has_bits_for", return_value=False):
        return against_logs_of_cycles(seed // 2) if seed % 2 else against_mutated_logs(seed // 2)


def against_logs_with_stopwatches(seed):
    rng = random.Random(seed)
    features = {"stopwatches", *(feature for feature in COMMON if feature != "untimed" and rng.random() < 0.2)}
    return _against_brute_force(seed, spell(announcing(seed, features)), 8)


def against_plain_steps(seed):
    """On logs that are too long and too fine for brute force, general steps give the same answers as plain ones."""
    text = cyclic(seed) if seed % 3 else spell(announcing(seed), 7)
    trial = LogTrial(seed, text, 60, random.Random(seed).choice([10, 1000]))
    with eager_ages():
        trial.accepts_its_run()
    for _ in range(2):
        rows = mutated(trial.rows, trial.events, trial.rng, trial.parts)
        with patch.object(follower, "FIRST_STAKE", 1 << 60):
            plain = trial.ask(rows)
        with eager_ages():
            general = trial.ask(rows)
        if "' ==" not in text or None not in (plain.conforms, general.conforms):
            assert (general.conforms, general.line) == (plain.conforms, plain.line), trial.about
        trial.counts["long logs that conform" if plain.conforms else "long logs that do not"] += 1
    return trial.counts


def against_edges_taken(seed):
    """The runs of `cover` take just the edges that the region graph does, and each log that it writes conforms."""
    drawn = Network(seed) if seed % 3 else Locks(seed)
    text, counts = spell(announcing(seed) if seed % 3 else drawn.xta()), Counter()
    model = tacheck.loads(text)
    network = model._loaded.system.network
    with tempfile.TemporaryDirectory() as folder:
        cover = model.cover(folder, timeout=5 if "' ==" in text else 60, max_memory="1G")
        about = f"seed {seed}\n{text}\n{cover}"
        for number in range(len(cover.traces)):
            log = Path(folder, f"run{number}.csv")
            found = model.conform(log, observe=[channel.name for channel in network.channels], timeout=60)
            assert found.conforms, f"{about}\n{log.read_text()}\n{found}"
            counts["logs that conform"] += 1
    taken = {(move.process, move._edge) for trace in cover.traces for step in trace.steps for move in step.moves}
    assert len(taken) == cover.covered == cover.edges - len(cover.unreachable) - len(cover.unknown), about
    if "' ==" not in text:
        with suppress(TooLarge):
            top, settings = (top_of(drawn), {}) if seed % 3 else (drawn.top, {"differences": drawn.differences})
            oracle = Oracle(network, top, dense=True, most=1500, **settings)
            expected = {(process.name, process.template.edges.index(edge)) for process, edge in oracle.edges_taken()}
            assert oracle.fails if cover.error else cover.complete and (taken == expected or oracle.fails), about
            counts.update({"covers judged": 1, "unreachable edges": len(cover.unreachable)})
    return counts
