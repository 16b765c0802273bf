"""The benchmark's models: constants for models/*.xta, and the same automata in TChecker's format.

Unless a name ends in `-found`, no target is reachable, so every tool has to search exhaustively or prove as much.
"""

import re
from typing import NamedTuple


class Workload(NamedTuple):
    name: str
    model: str
    constants: dict
    tchecker: str | None = None
    labels: str = ""
    without: tuple = ()
    leads_to: str | None = None  # in place of the model's query; the labels then mark the states of a cycle


def _system(events, declarations, processes, syncs=()):
    """A process is (name, {location: attributes}, [(source, target, event, guard, updates)]), the start first."""
    lines = ["system:s", *(f"event:{event}" for event in ["tau", *events]), *declarations]
    for name, locations, edges in processes:
        lines.append(f"process:{name}")
        for number, (location, attributes) in enumerate(locations.items()):
            listed = " : ".join(filter(None, ["initial:" * (number == 0), attributes]))
            lines.append(f"location:{name}:{location}{{{listed}}}")
        for source, target, event, guard, updates in edges:
            listed = " : ".join(filter(None, [guard and f"provided:{guard}", updates and f"do:{updates}"]))
            lines.append(f"edge:{name}:{source}:{target}:{event or 'tau'}{{{listed}}}")
    return "\n".join([*lines, *(f"sync:{a}@{event}:{b}@{event}" for a, b, event in syncs), ""])


def _clocks(*names):
    return [f"clock:1:{name}" for name in names]


def _deadline(time):
    return "D", {"on": f"invariant:now<={time}"}, []


def bridge(name, paces, deadline):
    ids = range(len(paces))
    lantern = [
        ("rest", "offered", "grab", "", ""),
        ("offered", "single", "", "", ""),
        ("offered", "pair", "grab", "", ""),
        ("pair", "single", "drop", "", ""),
        ("single", "rest", "drop", "", "side=1-side"),
    ]
    processes = [_deadline(deadline), ("L", {"rest": "", "offered": "urgent:", "single": "", "pair": ""}, lantern)]
    for i, pace in enumerate(paces):
        edges = [
            ("near", "going", "grab", "side==0", f"y{i}=0"),
            ("going", "far", "drop", f"y{i}>={pace}", ""),
            ("far", "returning", "grab", "side==1", f"y{i}=0"),
            ("returning", "near", "drop", f"y{i}>={pace}", ""),
        ]
        processes.append((f"W{i}", {"near": "", "going": "", "far": f"labels:f{i}", "returning": ""}, edges))
    syncs = [("L", f"W{i}", event) for i in ids for event in ("grab", "drop")]
    text = _system(["grab", "drop"], ["int:1:0:1:0:side", *_clocks("now", *(f"y{i}" for i in ids))], processes, syncs)
    constants = {"N": len(paces), "PACE": paces, "DEADLINE": deadline}
    return Workload(name, "bridge", constants, text, ",".join(f"f{i}" for i in ids))


def fischer(name, count, write, *, strict=False):
    processes = []
    for i in range(1, count + 1):
        waited = f"x{i}>{write}" if strict else f"x{i}>={write + 1}"
        edges = [
            ("idle", "asking", "", "turn==0", f"x{i}=0"),
            ("asking", "waiting", "", "", f"x{i}=0;turn={i}"),
            ("waiting", "asking", "", "turn==0", f"x{i}=0"),
            ("waiting", "inside", "", f"{waited}&&turn=={i}", ""),
            ("inside", "idle", "", "", "turn=0"),
        ]
        locations = {"idle": "", "asking": f"invariant:x{i}<={write}", "waiting": "", "inside": f"labels:in{i}"}
        processes.append((f"P{i}", locations, edges))
    text = _system([], [f"int:1:0:{count}:0:turn", *_clocks(*(f"x{i + 1}" for i in range(count)))], processes)
    constants = {"N": count, "WRITE": write} | ({} if strict else {"WAIT": write + 1})
    return Workload(name, "fischer-strict" if strict else "fischer", constants, text, "in1,in2")


def jobshop(name, takes, deadline):
    machines = [[2, 0, 1, 3, 5, 4], [1, 2, 4, 5, 0, 3], [2, 3, 5, 0, 1, 4], [1, 0, 2, 3, 4, 5], [2, 1, 4, 5, 0, 3]]
    processes = [_deadline(deadline)]
    for job, (route, times) in enumerate(zip(machines, takes, strict=True)):
        edges = []
        for step, (machine, time) in enumerate(zip(route, times, strict=True)):
            edges.append((f"w{step}", f"r{step}", "", f"b{machine}==0", f"b{machine}=1;x{job}=0"))
            edges.append((f"r{step}", f"w{step + 1}", "", f"x{job}>={time}", f"b{machine}=0"))
        processes.append((f"J{job}", {edge[0]: "" for edge in edges} | {"w6": f"labels:d{job}"}, edges))
    declarations = [*(f"int:1:0:1:0:b{m}" for m in range(6)), *_clocks("now", *(f"x{job}" for job in range(5)))]
    constants = {"ON": machines, "TAKES": takes, "DEADLINE": deadline}
    return Workload(name, "jobshop", constants, _system([], declarations, processes), "d0,d1,d2,d3,d4")


def philosophers(name, count, patience, meal):
    processes = []
    for i in range(count):
        own, other = f"h{i}", f"h{(i + 1) % count}"
        edges = [
            ("thinking", "hungry", "", f"{own}==0", f"{own}=1;x{i}=0"),
            ("hungry", "thinking", "", f"x{i}>={patience}", f"{own}=0"),
            ("hungry", "eating", "", f"{other}==0", f"{other}=1;x{i}=0"),
            ("eating", "thinking", "", f"x{i}>={meal}", f"{own}=0;{other}=0"),
        ]
        invariants = {"hungry": f"invariant:x{i}<={patience}", "eating": f"invariant:x{i}<={meal} : labels:e{i}"}
        processes.append((f"P{i}", {"thinking": "", **invariants}, edges))
    declarations = [*(f"int:1:0:1:0:h{i}" for i in range(count)), *_clocks(*(f"x{i}" for i in range(count)))]
    constants = {"N": count, "PATIENCE": patience, "MEAL": meal}
    return Workload(name, "philosophers", constants, _system([], declarations, processes), "e0,e1")


def csma(name, count, frame, slot):
    ids = range(1, count + 1)
    bus = [
        ("idle", "active", "begin", "", "y=0"),
        ("active", "collision", "begin", f"y<={slot - 1}", "y=0"),
        ("active", "active", "busy", f"y>={slot}", ""),
        ("active", "idle", "end", "", ""),
        ("collision", "jamming", "", "", ""),
        ("jamming", "idle", "", f"next=={count + 1}", "next=1"),
        *(("jamming", "jamming", f"jam{i}", f"next=={i}", "next=next+1") for i in ids),
    ]
    places = {"idle": "", "active": "", "collision": f"invariant:y<={slot - 1} : labels:clash", "jamming": "committed:"}
    processes = [("Bus", places, bus)]
    for i in ids:
        restarting = [("quiet", "sending", "begin"), ("backoff", "sending", "begin")]
        restarting += [(source, "backoff", "busy") for source in ("quiet", "backoff")]
        restarting += [(source, "backoff", f"jam{i}") for source in ("quiet", "sending", "backoff")]
        edges = [(*edge, "", f"x{i}=0") for edge in restarting]
        edges += [("quiet", "quiet", f"jam{i}", "", ""), ("sending", "sent", "", f"x{i}>={frame}", "")]
        locations = {
            "quiet": "",
            "sending": f"invariant:x{i}<={frame}",
            "sent": f"committed: : labels:sent{i}",
            "backoff": f"invariant:x{i}<={2 * slot - 1}",
        }
        processes.append((f"S{i}", locations, [*edges, ("sent", "quiet", "end", "", "")]))
    events = ["begin", "busy", "end"]
    syncs = [("Bus", f"S{i}", event) for i in ids for event in (*events, f"jam{i}")]
    declarations = [f"int:1:1:{count + 1}:1:next", *_clocks("y", *(f"x{i}" for i in ids))]
    text = _system([*events, *(f"jam{i}" for i in ids)], declarations, processes, syncs)
    return Workload(name, "csma", {"N": count, "FRAME": frame, "SLOT": slot}, text, "clash,sent1")


def fddi(name, count, rotation, sync):
    ids = range(1, count + 1)
    processes = []
    for i in ids:
        locations, edges = {}, []
        for lap, (restarted, previous) in enumerate([("even", "odd"), ("odd", "even")]):
            holding = {"late": f"x{i}<={sync}", "early": f"x{i}<={sync}", "extra": f"{previous}{i}<={rotation + sync}"}
            locations[f"away{lap}"] = ""
            locations |= {f"{place}{lap}": f"invariant:{bound} : labels:holds{i}" for place, bound in holding.items()}
            edges += [
                (f"away{lap}", f"late{lap}", f"give{i}", f"x{i}>={rotation}", f"x{i}=0;{restarted}{i}=0"),
                (f"away{lap}", f"early{lap}", f"give{i}", f"x{i}<{rotation}", f"x{i}=0;{restarted}{i}=0"),
                (f"late{lap}", f"away{1 - lap}", f"release{i}", f"x{i}=={sync}", ""),
                (f"early{lap}", f"extra{lap}", "", f"x{i}=={sync}", ""),
                (f"extra{lap}", f"away{1 - lap}", f"release{i}", "", ""),
            ]
        processes.append((f"S{i}", locations, edges))
    ring = [("passing", "lent", f"give{i}", f"at=={i}&&y==0", "") for i in ids]
    ring += [("lent", "passing", f"release{i}", f"at=={i}", f"at={i % count + 1};y=0") for i in ids]
    processes.append(("Ring", {"passing": "invariant:y<=0", "lent": ""}, ring))
    syncs = [("Ring", f"S{i}", f"{event}{i}") for i in ids for event in ("give", "release")]
    clocks = _clocks("y", *(f"{clock}{i}" for i in ids for clock in ("x", "odd", "even")))
    text = _system([event for *_, event in syncs], [f"int:1:1:{count}:1:at", *clocks], processes, syncs)
    return Workload(name, "fddi", {"N": count, "ROTATION": rotation, "SYNC": sync}, text, "holds1,holds2")


def critical_region(name, count, limit):
    """Cells can fail, and can be inside together. So the target is a cell inside while its arbiter is closed."""
    ids = range(1, count + 1)
    counter = [
        ("off", "on", "", "turn==0", "turn=1"),
        ("on", "on", "", f"turn<{count}", "turn=turn+1"),
        ("on", "on", "", f"turn=={count}", "turn=1"),
    ]
    processes = [("Counter", {"off": "", "on": ""}, counter)]
    for i in ids:
        edges = [
            ("closed", "granted", "enter", f"turn=={i}", "turn=0"),
            ("granted", "closed", "leave", "", f"turn={i}"),
        ]
        processes.append((f"A{i}", {"closed": f"labels:closed{i}", "granted": ""}, edges))
    for i in ids:
        edges = [
            ("idle", "testing", "", f"x{i}<={2 * limit}", f"x{i}=0"),
            ("testing", "idle", "", f"x{i}>={limit}", f"x{i}=0"),
            ("testing", "asking", "", f"x{i}<={limit - 1}", ""),
            ("asking", "inside", "enter", "", f"x{i}=0"),
            ("inside", "retesting", "leave", f"x{i}<={limit - 1}", f"x{i}=0"),
            ("inside", "failed", "", f"x{i}>={2 * limit}", ""),
            ("retesting", "passed", "", f"x{i}<={limit - 1}", ""),
            ("retesting", "failed", "", f"x{i}>={limit}", ""),
        ]
        locations = {
            "idle": "",
            "testing": f"invariant:x{i}<={limit}",
            "asking": "",
            "inside": f"invariant:x{i}<={2 * limit} : labels:in{i}",
            "retesting": f"invariant:x{i}<={limit}",
            "passed": "",
            "failed": "",
        }
        processes.append((f"C{i}", locations, edges))
    events = ["enter", "leave"]
    syncs = [(f"C{i}", f"A{i}", event) for i in ids for event in events]
    text = _system(events, [f"int:1:0:{count}:0:turn", *_clocks(*(f"x{i}" for i in ids))], processes, syncs)
    return Workload(name, "critical-region", {"N": count, "LIMIT": limit}, text, "in1,closed1")


def leader(name, count, timeout):
    ids = range(1, count + 1)
    processes, syncs = [], []
    for i in ids:
        before = i - 1 or count
        edges = [
            ("start", "reading", f"lock{before}", "", f"x{i}=0"),
            ("start", "locked", f"lock{i}", "", ""),
            ("asking", "reading", f"lock{before}", "", f"x{i}=0"),
            ("reading", "copied", "", "", f"seen{i}=shown{before}"),
            ("copied", "judging", f"unlock{before}", "", ""),
            ("judging", "leader", "elected", f"seen{i}=={i}", ""),
            ("judging", "showing", "", f"seen{i}!={i}", f"shown{i}=seen{i}"),
            ("showing", "locked", f"lock{i}", "", ""),
            ("locked", "asking", f"unlock{i}", "", f"x{i}=0"),
        ]
        stays = {"start": 0, "asking": 0, "reading": 1, "copied": 1, "judging": 1}
        locations = {place: f"invariant:x{i}<={longest}" for place, longest in stays.items()}
        processes.append((f"N{i}", locations | {"showing": "", "locked": "", "leader": ""}, edges))
        syncs += [(f"N{i}", f"N{before}", f"{event}{before}") for event in ("lock", "unlock")]
        syncs.append((f"N{i}", "Referee", "elected"))
    referee = [
        ("waiting", "content", "elected", f"now<={timeout}", ""),
        ("waiting", "too_late", "", f"now>{timeout}", ""),
    ]
    processes.append(("Referee", {"waiting": "", "content": "", "too_late": "labels:late"}, referee))
    declarations = [f"int:1:1:{count}:{i}:{variable}{i}" for i in ids for variable in ("seen", "shown")]
    events = dict.fromkeys(event for *_, event in syncs)
    text = _system(events, [*declarations, *_clocks("now", *(f"x{i}" for i in ids))], processes, syncs)
    return Workload(name, "leader", {"N": count, "NAMES": list(ids), "TIMEOUT": timeout}, text, "late")


def train_gate(name, count):
    ids = range(count)
    gate, trains = [], []
    for i in ids:
        enqueue, is_first = f"ring[(first+length)%{count}]={i};length=length+1", f"length>0&&ring[first]=={i}"
        gate += [
            ("free", "taken", f"approach{i}", "length==0", enqueue),
            ("free", "taken", f"go{i}", is_first, ""),
            ("taken", "stopping", f"approach{i}", "", enqueue),
            ("stopping", "taken", f"stop{i}", f"length>0&&ring[(first+length-1)%{count}]=={i}", ""),
            ("taken", "free", f"leave{i}", is_first, f"first=(first+1)%{count};length=length-1"),
        ]
        edges = [
            ("away", "near", f"approach{i}", "", f"x{i}=0"),
            ("near", "crossing", "", f"x{i}>=10", f"x{i}=0"),
            ("near", "halted", f"stop{i}", f"x{i}<=10", ""),
            ("halted", "starting", f"go{i}", "", f"x{i}=0"),
            ("starting", "crossing", "", f"x{i}>=7", f"x{i}=0"),
            ("crossing", "away", f"leave{i}", f"x{i}>=3", ""),
        ]
        locations = {
            "away": "",
            "near": f"invariant:x{i}<=20",
            "halted": "",
            "starting": f"invariant:x{i}<=15",
            "crossing": f"invariant:x{i}<=5 : labels:on{i}",
        }
        trains.append((f"T{i}", locations, edges))
    processes = [("Gate", {"free": "", "taken": "", "stopping": "committed:"}, gate), *trains]
    syncs = [("Gate", f"T{i}", f"{event}{i}") for i in ids for event in ("approach", "stop", "go", "leave")]
    queue = [f"int:{count}:0:{count - 1}:0:ring", f"int:1:0:{count - 1}:0:first", f"int:1:0:{count}:0:length"]
    text = _system([event for *_, event in syncs], [*queue, *_clocks(*(f"x{i}" for i in ids))], processes, syncs)
    return Workload(name, "train-gate", {"N": count}, text, "on0,on1")


def leads_to(workload, process, ours, trigger, goal):
    """For TChecker the process has a copy of its locations, from the trigger until the goal. A cycle there fails."""
    lines = workload.tchecker.splitlines()
    for at, line in reversed(list(enumerate(lines))):
        kind, *names = line.partition("{")[0].split(":")
        if kind == "location" and names[0] == process and names[1] not in goal:
            kept = re.findall(r"invariant:[^ }]*|committed:|urgent:", line)
            lines.insert(at + 1, f"location:{process}:{names[1]}_late{{{' : '.join([*kept, 'labels:late_'])}}}")
        elif kind == "edge" and names[0] == process and names[2] not in goal:
            _, source, target, event = names
            for start in [source] * (target == trigger) + [f"{source}_late"] * (source not in goal):
                lines.insert(at + 1, f"edge:{process}:{start}:{target}_late:{event}{{{line.partition('{')[2]}")
    query = f"{ours}.{trigger} --> {' || '.join(f'{ours}.{each}' for each in goal)}"
    return workload._replace(tchecker="\n".join([*lines, ""]), labels="late_", leads_to=query)


PACES = [101, 307, 401, 601, 809, 907, 1103, 1301, 1709, 1901, 2309, 2903]
TAKES = [[1, 3, 6, 7, 3, 6], [8, 5, 10, 10, 10, 4], [5, 4, 8, 9, 1, 7], [5, 5, 5, 3, 8, 9], [9, 3, 5, 4, 3, 1]]

# Each deadline is one less than the best time, and the timeout of the election is the longest that it can take.
WORKLOADS = [
    bridge("bridge-12", PACES, 11382),
    bridge("bridge-12-other", [1009, 2003, 4001, 7001, 9001, 12007, 15013, 19001, 23003, 29009, 31013, 37003], 131098),
    fischer("fischer-9", 9, 10),
    fischer("fischer-9-other", 9, 997),
    fischer("fischer-9-strict", 9, 10, strict=True),
    jobshop("jobshop-5x6", TAKES, 50),
    jobshop(
        "jobshop-5x6-other",
        [
            [41, 49, 24, 61, 72, 30],
            [22, 19, 13, 62, 81, 48],
            [18, 39, 77, 79, 57, 46],
            [33, 24, 44, 38, 14, 93],
            [44, 45, 35, 32, 50, 48],
        ],
        397,
    ),
    philosophers("philosophers-7", 7, 3, 10),
    philosophers("philosophers-7-other", 7, 31, 101),
    csma("csma-8", 8, 808, 26),
    csma("csma-8-other", 8, 12007, 257),
    fddi("fddi-10", 10, 500, 20),
    critical_region("critical-region-4", 4, 10),
    leader("leader-6", 6, 22),
    train_gate("train-gate-5", 5),
    bridge("bridge-12-found", PACES, 11383),
    jobshop("jobshop-5x6-found", TAKES, 51),
    leader("leader-6-found", 6, 21),
    leads_to(fischer("fischer-6-live", 6, 10), "P1", "P(1)", "asking", ["waiting"]),
    leads_to(philosophers("philosophers-5-live", 5, 3, 10), "P0", "P(0)", "hungry", ["thinking", "eating"]),
    leads_to(train_gate("train-gate-5-live", 5), "T0", "Train(0)", "starting", ["crossing"]),
    # Spin runs without reductions too, so that both count the same states.
    Workload("peterson-5", "peterson", {}, without=("symmetry", "partial-order")),
]
