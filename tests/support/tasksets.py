"""Fixed-priority task sets, written in three styles, and their response times by the textbook's recurrence."""

import random
from collections import Counter
from math import ceil
from typing import NamedTuple

from support.subject import Subject
from tacheck.verify.result import Verdict


class Tasks(NamedTuple):
    """The first has the highest priority. All are released at 0, and each deadline is its period."""

    periods: list
    best: list
    worst: list

    @classmethod
    def drawn(cls, seed, count, periods, load):
        rng = random.Random(seed)
        chosen, weights = sorted(rng.choices(periods, k=count)), [rng.uniform(1, 3) for _ in range(count)]
        worst = [
            max(2, round(period * load * weight / sum(weights))) for period, weight in zip(chosen, weights, strict=True)
        ]
        return cls(chosen, [time // 2 for time in worst], worst)

    def response(self, task):
        """Joseph and Pandya's. A job that is released just as this one could finish may still go first, in the models.

        None if it passes the deadline.
        """
        time, higher = self.worst[task], list(zip(self.periods, self.worst, strict=True))[:task]
        while time < self.periods[task]:
            if (total := self.worst[task] + sum(ceil((time + 1) / period) * own for period, own in higher)) == time:
                return time
            time = total
        return None

    def text(self, style):
        lists = (
            f"{name}[N] = {{{', '.join(map(str, own))}}}" for name, own in zip(("T", "BC", "WC"), self, strict=True)
        )
        head = f"const int N = {len(self.periods)}; typedef int[0,N-1] id_t; const int32_t {', '.join(lists)};\n"
        return head + STYLES[style]


# In each, Task(i).t is the time since the last release, and Task(i).late is entered at a deadline that a job misses.
STYLES = {
    "rates": """bool ready[N];
        void __ON_CONSTRUCT__() { for (i : id_t) ready[i] = true; }
        bool first(id_t i) { return forall (j : id_t) j >= i || !ready[j]; }
        process Task(const id_t i) {
          clock t, used;
          state busy { used <= WC[i] && t <= T[i] && used' == first(i) }, done { t <= T[i] }, late;
          init busy;
          trans busy -> done { guard first(i) && used >= BC[i]; assign ready[i] = false; },
                busy -> late { guard t >= T[i]; },
                done -> busy { guard t >= T[i]; assign t = 0, used = 0, ready[i] = true; };
        }
        system Task;""",
    "one observer for all rates": """clock used[N]; bool idle[N]; int[-1,N-1] on = 0;
        void pick() { on = -1; for (i : id_t) if (on < 0 && !idle[i]) on = i; }
        process Processor() { state s { forall (i : id_t) used[i]' == (on == i) }; init s; }
        process Task(const id_t i) {
          clock t;
          state busy { used[i] <= WC[i] }, done { t <= T[i] }, late;
          init busy;
          trans busy -> done { guard on == i && used[i] >= BC[i] && t < T[i];
                               assign idle[i] = true, used[i] = 0, pick(); },
                busy -> late { guard t >= T[i]; },
                done -> busy { guard t == T[i]; assign t = 0, idle[i] = false, pick(); };
        }
        system Processor, Task;""",
    "a scheduler with channels": """chan wake[N], finish[N]; bool idle[N], runs[N];
        void pick() { bool free = true; for (i : id_t) { runs[i] = free && !idle[i]; free = free && idle[i]; } }
        process Scheduler() {
          state deciding, waiting; commit deciding; init deciding;
          trans deciding -> waiting { assign pick(); },
                waiting -> deciding { select i : id_t; sync wake[i]?; assign idle[i] = false; },
                waiting -> deciding { select i : id_t; sync finish[i]?; assign idle[i] = true; };
        }
        process Task(const id_t i) {
          clock t, used;
          state busy { used' == runs[i] && used <= WC[i] && t <= T[i] }, done { t <= T[i] && used' == 0 }, late;
          init busy;
          trans busy -> done { guard runs[i] && used >= BC[i]; sync finish[i]!; assign used = 0; },
                busy -> late { guard t == T[i]; },
                done -> busy { guard t == T[i]; sync wake[i]!; assign t = 0; };
        }
        system Scheduler, Task;""",
}
ON_TIME = "A[] forall (i : id_t) !Task(i).late"


def against_response_times(seed):
    rng, style = random.Random(seed), list(STYLES)[seed % len(STYLES)]
    tasks = Tasks.drawn(seed, rng.randint(2, 4), [50, 100, 150, 200, 300], rng.choice([0.6, 0.8, 1.0]))
    subject, responses = Subject(tasks.text(style)), list(map(tasks.response, range(len(tasks.periods))))
    about, result = f"seed {seed}, {style}, {tasks}, {responses}", subject.check(ON_TIME, threads=1)
    assert result.dense and (result.verdict is Verdict.SATISFIED) == (None not in responses), f"{about}\n{result}"
    for task, response in enumerate(responses) if None not in responses else ():
        result = subject.check(f"sup{{Task({task}).busy}}: Task({task}).t", threads=1)
        assert result.dense and result.values[0].value == response, f"{about}\n{result}"
    return Counter([style, "schedulable" if None not in responses else "a miss"])
