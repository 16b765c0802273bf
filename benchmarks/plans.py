"""The models for planning.py: job shops in several styles, aircraft landing, and the bridge. None has a hint in it."""

from pathlib import Path

STYLES = "flags", "counters", "machines", "timers"


def _listed(rows):
    return str(rows).replace("[", "{").replace("]", "}")


def read_job_shop(file):
    """In the format of OR-Library: for each job, its machines and durations."""
    lines = [line.split() for line in Path(file).read_text().splitlines() if line.strip() and not line.startswith("#")]
    return [list(zip(map(int, row[::2]), map(int, row[1::2]), strict=True)) for row in lines[1:]]


def job_shop(jobs, style, *, invariants=False):
    """The model and its query. Each style keeps two jobs off one machine in another way, and has another goal.

    flags      A Boolean for each machine. A job is a loop over its tasks.
    counters   A semaphore for each machine, and a count of finished jobs. A job has two locations for each task.
    machines   A process for each machine, which a job takes and gives back over channels. An observer sees the end.
    timers     The same, but the machine has the clock, and is told the duration.
    """
    count, tasks = len(jobs), len(jobs[0])
    head = f"""const int JOBS = {count}, TASKS = {tasks}, MACHINES = {1 + max(m for job in jobs for m, _ in job)};
const int ON[JOBS][TASKS] = {_listed([[machine for machine, _ in job] for job in jobs])};
const int TAKES[JOBS][TASKS] = {_listed([[duration for _, duration in job] for job in jobs])};
typedef int[0, JOBS - 1] job_t;
typedef int[0, MACHINES - 1] machine_t;
clock now;
"""

    def until(bound):
        return f" {{ x <= {bound} }}" * invariants

    if style == "flags":
        text = f"""bool busy[MACHINES];
process Job(const job_t j) {{
  clock x;
  int[0, TASKS - 1] k;
  state waiting, working{until("TAKES[j][k]")}, done;
  init waiting;
  trans waiting -> working {{ guard !busy[ON[j][k]]; assign busy[ON[j][k]] = true, x = 0; }},
    working -> waiting {{ guard k < TASKS - 1 && x >= TAKES[j][k]; assign busy[ON[j][k]] = false, k++; }},
    working -> done {{ guard k == TASKS - 1 && x >= TAKES[j][k]; assign busy[ON[j][k]] = false; }};
}}
system Job;"""
        goal = "forall (j : job_t) Job(j).done"
    elif style == "counters":
        places = ", ".join(f"w{k}, r{k}{until(f'TAKES[j][{k}]')}" for k in range(tasks))
        edges = ",\n    ".join(
            f"w{k} -> r{k} {{ guard free[ON[j][{k}]] > 0; assign free[ON[j][{k}]]--, x = 0; }},\n    "
            f"r{k} -> w{k + 1} {{ guard x >= TAKES[j][{k}]; assign free[ON[j][{k}]]++"
            f"{', finished++' * (k + 1 == tasks)}; }}"
            for k in range(tasks)
        )
        text = f"""int free[MACHINES] = {_listed([1] * (1 + max(m for job in jobs for m, _ in job)))}, finished;
process Job(const job_t j) {{
  clock x;
  state {places}, w{tasks};
  init w0;
  trans {edges};
}}
system Job;"""
        goal = "finished == JOBS"
    elif style == "machines":
        text = f"""chan take[MACHINES], give[MACHINES];
int step[JOBS];
bool all_done() {{
  for (j : job_t) if (step[j] < TASKS) return false;
  return true;
}}
process Machine(const machine_t m) {{
  state idle, busy;
  init idle;
  trans idle -> busy {{ sync take[m]?; }}, busy -> idle {{ sync give[m]?; }};
}}
process Job(const job_t j) {{
  clock x;
  state waiting, working{until("TAKES[j][step[j]]")};
  init waiting;
  trans waiting -> working {{ guard step[j] < TASKS; sync take[ON[j][step[j]]]!; assign x = 0; }},
    working -> waiting {{ guard x >= TAKES[j][step[j]]; sync give[ON[j][step[j]]]!; assign step[j]++; }};
}}
process Observer() {{ state watching, over; init watching; trans watching -> over {{ guard all_done(); }}; }}
system Machine, Job, Observer;"""
        goal = "Observer.over"
    else:
        text = f"""chan start[MACHINES], finish[MACHINES];
int asked;
process Machine(const machine_t m) {{
  clock x;
  int duration;
  state idle, busy{until("duration")};
  init idle;
  trans idle -> busy {{ sync start[m]?; assign duration = asked, asked = 0, x = 0; }},
    busy -> idle {{ guard x >= duration; sync finish[m]!; assign duration = 0; }};
}}
process Job(const job_t j) {{
  int k;
  state waiting, working;
  init waiting;
  trans waiting -> working {{ guard k < TASKS; sync start[ON[j][k]]!; assign asked = TAKES[j][k]; }},
    working -> waiting {{ sync finish[ON[j][k]]?; assign k++; }};
}}
system Job, Machine;"""
        goal = "(sum (j : job_t) Job(j).k) == JOBS * TASKS"
    return f"{head}{text}\n", f"inf{{{goal}}}: now"


def aircraft(file, runways):
    """From a file of OR-Library, in the manner of UPPAAL CORA's case study.

    Planes that keep the same distances are of one kind, and a runway has a clock for each kind.
    """
    numbers = [int(float(word)) for word in Path(file).read_text().split()]
    count = numbers[0]
    rows = [numbers[2 + plane * (count + 6) :][: count + 6] for plane in range(count)]
    apart, kinds, leaders = [row[6:] for row in rows], [], []

    def are_alike(a, b):
        others = [c for c in range(count) if c not in (a, b)]
        return apart[a][b] == apart[b][a] and all(
            (apart[a][c], apart[c][a]) == (apart[b][c], apart[c][b]) for c in others
        )

    for plane in range(count):
        if not any(are_alike(plane, leader) for leader in leaders):
            leaders.append(plane)
        kinds.append(next(kind for kind, leader in enumerate(leaders) if leader == plane or are_alike(plane, leader)))
    gaps = [[0] * len(leaders) for _ in leaders]
    for a in range(count):
        for b in (b for b in range(count) if b != a):
            gaps[kinds[a]][kinds[b]] = apart[a][b]
    columns = zip(
        ("EARLIEST", "TARGET", "LATEST", "EARLY_RATE", "LATE_RATE"), list(zip(*rows, strict=True))[1:], strict=False
    )
    tables = "\n".join(f"const int {name}[PLANES] = {_listed(list(values))};" for name, values in columns)
    text = f"""const int PLANES = {count}, KINDS = {len(leaders)}, RUNWAYS = {runways};
typedef int[0, PLANES - 1] plane_t;
typedef int[0, KINDS - 1] kind_t;
{tables}
const kind_t KIND[PLANES] = {_listed(kinds)};
const int GAP[KINDS][KINDS] = {_listed(gaps)};
clock now;
chan land[KINDS];
process Plane(const plane_t p) {{
  state approaching {{ now <= TARGET[p] }}, early {{ now <= TARGET[p] && cost' == EARLY_RATE[p] }},
    late {{ now <= LATEST[p] && cost' == LATE_RATE[p] }}, done;
  init approaching;
  trans approaching -> early {{ guard now >= EARLIEST[p]; sync land[KIND[p]]!; }},
    early -> done {{ guard now == TARGET[p]; }},
    approaching -> late {{ guard now == TARGET[p]; }},
    late -> done {{ sync land[KIND[p]]!; }};
}}
process Runway(const int[1, RUNWAYS] r) {{
  clock since[KINDS];
  bool used[KINDS];
  state open;
  init open;
  trans open -> open {{
    select k : kind_t;
    guard forall (j : kind_t) !used[j] || since[j] >= GAP[j][k];
    sync land[k]?;
    assign since[k] = 0, used[k] = true;
  }};
}}
system Plane, Runway;
"""
    return text, "inf{forall (p : plane_t) Plane(p).done}: cost"
