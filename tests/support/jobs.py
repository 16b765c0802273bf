"""Networks aimed at the argument for boxes: jobs that are released by period, preempted, suspended and watched.

They mix what a range of values can get wrong: receivers and priorities that depend on a clock, strict bounds, clocks
that are set between releases, time that stands still, and waits without end.
"""

import random
import re
from collections import Counter
from contextlib import suppress

from support.corners import KINDS, THEMES, Corner
from support.defaults import against_a_fine_grid, paused
from support.differential import top_of
from support.networks import FEATURES, Network, spell
from support.oracle import TooLarge
from support.stopwatches import STYLES, HiddenRun
from support.trial import Trial, agrees
from tacheck.verify.result import Between, Verdict


class Jobs:
    """Two or three tasks. If it `stops`, the clock of a job only runs while it is the first that is ready."""

    def __init__(self, seed, *, stops):
        self.random = rng = random.Random(seed)
        self.count, self.top, self.stops = rng.choice([2, 2, 3]), 8, stops
        self._periods = rng.choice([(3, 6), (4,), (2, 4), (2, 6), (5,)])
        names = rng.choice([", ", ", ", " < "]).join(rng.sample([f"T{i}" for i in range(self.count)], self.count))
        head = f"bool ready[{self.count}]; int[0,2] n; broadcast chan go, done;"
        self.text = "\n".join([head, *map(self._task, range(self.count)), f"system {names};"])

    def xta(self):
        return self.text

    def _bound(self, clocks, most):
        rng = self.random
        return f"{rng.choice(clocks)} {rng.choice(['<', '<=', '==', '>=', '>'])} @{rng.randint(0, most)}@"

    def _task(self, i):
        rng, period = self.random, self.random.choice(self._periods)

        def maybe(text, chance):
            return text if rng.random() < chance else ""

        first = " && ".join(["true", *(f"!ready[{j}]" for j in range(i))])
        worst, strict = rng.randint(1, 2), "" if rng.random() < 0.15 else "="
        rate, ceiling = f" && e' == ({first})" * self.stops, f"p <= @{period}@"
        release = f"guard p >= @{period}@; {maybe('sync go!;', 0.3)} assign p = 0, e = @{int(rng.random() < 0.1)}@,"
        finish = f"guard {first} && e >{rng.choice('== ')} @{rng.randint(0, worst)}@"
        edges = [
            f"idle -> busy {{ {release} ready[{i}] = true; }}",
            f"busy -> idle {{ {finish}; {maybe('sync done!;', 0.4)} assign ready[{i}] = false; }}",
            maybe(f"busy -> late {{ guard p >{rng.choice('= ')} @{period - rng.randint(0, 1)}@; }}", 0.8),
            maybe(f"busy -> asleep {{ guard {first} && n == 0; assign s = 0, n = 1, ready[{i}] = false; }}", 0.3),
            f"asleep -> busy {{ guard s >= @{rng.randint(0, 1)}@; assign ready[{i}] = true; }}",
            maybe(f"busy -> busy {{ guard {self._bound('ep', 2)}; sync go?; assign n = 2; }}", 0.3),
            maybe(f"idle -> idle {{ guard {self._bound('sp', 3)}; sync done?; assign n = 0, s = 0; }}", 0.3),
            maybe(f"busy -> hurry {{ guard {self._bound('e', 2)} && n < 2; assign n++; }}", 0.2),
            f"hurry -> busy {{ guard {maybe(self._bound('ep', 3), 0.3) or 'true'}; }}",
        ]
        places = [
            f"idle {{ {maybe(ceiling, 0.85) or 'true'} }}",
            f"busy {{ e <{strict} @{worst}@{maybe(' && ' + ceiling, 0.7)}{rate} }}",
            "asleep { s <= @1@" + " && e' == 0" * self.stops + " }",
        ]
        hurry = f"hurry, late; {rng.choice(['urgent', 'commit'])} hurry"
        body = f"clock p, e, s; state {', '.join(places)}, {hurry}; init idle;\n trans "
        return f"process T{i}() {{ {body}" + ",\n  ".join(filter(None, edges)) + "; }"

    def queries(self):
        rng = self.random

        def task():
            return f"T{rng.randrange(self.count)}"

        def timed():
            name = task()
            return f"{name}.{rng.choice(['busy', 'busy', 'idle'])} && {name}.{self._bound('ppe', 4)}"

        one, other = task(), task()
        return [
            *(f"E<> T{i}.late" for i in range(self.count)),
            *(f"E<> {timed()} && {rng.choice([timed(), 'n == 2', 'n == 1', task() + '.idle'])}" for _ in range(3)),
            f"sup{{{one}.busy}}: {one}.{rng.choice('ppe')}",
            f"inf{{{other}.{rng.choice(['asleep', 'hurry', 'late'])}}}: {other}.p",
            f"sup{{{timed()}}}: n",
            "A[] not deadlock",
            f"E<> deadlock && {task()}.{rng.choice(['busy', 'idle', 'hurry'])}",
            f"{one}.busy --> {one}.idle || {one}.late",
            f"{timed()} --> {task()}.idle",
            f"A<> {other}.busy",
        ]


def _against_regions(seed, text, formulas, top):
    """What boxes prove or bound, without stopwatches, against the exact answer."""
    try:
        trial = Trial(seed, text, top, most=3000)
    except TooLarge:
        return Counter(skipped=1)
    for formula in formulas if trial.dense else ():
        query = trial.subject.query(spell(formula))
        for divergent in (False, True) if query.stay else (False,):
            with suppress(TooLarge):
                expected = trial.dense.expect(query, divergent=divergent)
                result = trial.subject.check(spell(formula), divergent=divergent, engine="boxes", max_states=20_000)
                about = f"seed {seed}\n{trial.subject.text}\n{spell(formula)}\n{expected}\n{result}"
                if result.verdict is not Verdict.UNKNOWN:
                    assert agrees(result, query, expected, top), about
                elif isinstance(result.so_far, Between) and isinstance(value := expected.answer[0], int):
                    low, high = result.so_far.low, result.so_far.high
                    assert (low is None or low <= value) and (high is None or value <= high), about
                trial.counts[f"{query.kind.value} by {result.search}"] += 1
    return trial.counts


def against_boxes(seed):
    """In turn: jobs with and without stopwatches, and the networks of four other generators."""
    rng = random.Random(seed)
    match seed % 8:
        case 0 | 1 | 2:
            jobs = Jobs(seed, stops=True)
            return against_a_fine_grid(seed, jobs, jobs.queries(), points=2, engine="boxes")
        case 3:
            jobs = Jobs(seed, stops=False)
            return _against_regions(seed, jobs.xta(), jobs.queries(), jobs.top)
        case 4:
            network = Network(seed, {each for each in FEATURES if rng.random() < 0.3} - {"differences", "stopwatches"})
            text = re.sub(r"\b([xy]) >= ", lambda found: f"{found[1]} {rng.choice(['>=', '=='])} ", network.xta())
            return _against_regions(seed, text, network.queries(), top_of(network))
        case 5:
            corner = Corner(seed, rng.choice([theme for theme in THEMES if theme != "differences"]))
            return _against_regions(seed, corner.xta(), [corner.question(kind) for kind in KINDS * 3], corner.top)
        case 6:
            return against_a_fine_grid(seed, paused(seed, rng), engine="boxes")
    run = HiddenRun(seed, rng.choice(STYLES), moved=rng.random() < 0.5)
    formulas = [*run.queries(), "A[] not deadlock", f"P.l1 --> {run.goal}"]
    return against_a_fine_grid(seed, run, formulas, engine="boxes")
