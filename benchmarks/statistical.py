"""Transitions a second of random runs, on a train gate with rates; and memory against the number of runs.

python benchmarks/statistical.py [SECONDS FOR EACH FIGURE]
"""

import resource
import sys
import time
from statistics import median

from compare import row
from tacheck.language.loading import formula_of, load_text
from tacheck.native.budget import Budget
from tacheck.statistical.runs.experiment import check_experiment
from tacheck.statistical.runs.sampler import Sampler

MODEL = """
const int TRAINS = 6;
typedef int[0,TRAINS-1] train_t;
broadcast chan near[TRAINS], halt[TRAINS], gone[TRAINS];
urgent broadcast chan proceed[TRAINS];

process Train(const train_t me) {
  clock x;
  state away { ; 1 + me : 40 }, nearing { x <= 20 }, waiting, starting { x <= 15 }, crossing { x <= 5 };
  init away;
  trans away -> nearing { sync near[me]!; assign x = 0; },
        nearing -> crossing { guard x >= 10; assign x = 0; },
        nearing -> waiting { guard x <= 10; sync halt[me]?; },
        waiting -> starting { sync proceed[me]?; assign x = 0; },
        starting -> crossing { guard x >= 7; assign x = 0; },
        crossing -> away { guard x >= 3; sync gone[me]!; };
}

process Gate() {
  train_t ring[TRAINS], head;
  int[0,TRAINS] count;
  void join(train_t who) { ring[(head + count) % TRAINS] = who; count++; }
  state open, shut, halting, freed;
  commit halting, freed;
  init open;
  trans open -> shut { select t : train_t; sync near[t]?; assign join(t); },
        shut -> halting { select t : train_t; sync near[t]?; assign join(t); },
        halting -> shut { sync halt[ring[(head + count - 1) % TRAINS]]!; },
        shut -> freed { sync gone[ring[head]]?; assign head = (head + 1) % TRAINS, count--; },
        freed -> shut { guard count > 0; sync proceed[ring[head]]!; },
        freed -> open { guard count == 0; };
}
system Train, Gate;
"""
QUERY = "Pr[<=1000](<> Train(0).crossing && Train(1).crossing)"
BATCH, SPELLS = 5_000, 15


def speed(sampler, seconds, batch):
    began, steps, runs = time.perf_counter(), 0, 0
    while time.perf_counter() - began < seconds:
        steps += sampler.sample(1, runs, batch).steps
        runs += batch
    return steps / (time.perf_counter() - began)


def main(seconds=15.0):
    experiment = check_experiment(formula_of(QUERY), load_text(MODEL, {}).system)
    one, two = (Sampler(experiment, 0, Budget(threads=threads)) for threads in (1, 2))
    speed(one, 3, BATCH)  # until its code is optimised
    ways = {
        "One thread": (one, BATCH),
        "Two threads": (two, BATCH),
    }
    # They take turns, so that a machine whose speed drifts treats them alike.
    spells = [[speed(sampler, seconds / SPELLS, batch) for sampler, batch in ways.values()] for _ in range(SPELLS)]
    row("Runs by", "Transitions a second, median", "Least", "Most", "Times the row before")
    row(*["---"] * 5)
    for index, name in enumerate(ways):
        own, gains = [spell[index] for spell in spells], [spell[index] / spell[index - 1] for spell in spells]
        row(name, *(f"{pick(own):,.0f}" for pick in (median, min, max)), f"{median(gains):,.2f}" if index else "")
    done = 0
    for runs in (BATCH, 10 * BATCH, 100 * BATCH)[: 2 + (seconds >= 5)]:
        while done < runs:
            done += len(two.sample(2, done, BATCH).values)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"{runs:12,} runs: at most {peak:.1f} MB")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
