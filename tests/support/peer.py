"""Asks TChecker and tacheck the same questions about a random network with strict bounds."""

import subprocess
from collections import Counter
from itertools import permutations

from support.differential import answer_of
from support.networks import Network, spell
from support.subject import Subject

QUESTIONS = 10


def _common_network(seed):
    """TChecker runs a pair's updates in system order, not sender first, so receivers get none."""
    network = Network(seed, {"strict", "binary", "urgent locations", "set clocks"}, largest=(1, 1, 2, 3, 7)[seed % 5])
    for edge in (edge for template in network.templates for edge in template.edges if edge.sync):
        edge.sync = "a[0]" + edge.sync[-1]
        edge.updates = edge.updates if edge.sync.endswith("!") else []
    return network


def _for_tchecker(network):
    lines = ["system:s", "event:tau", "event:send", "event:receive", "int:1:0:2:0:n"]
    lines += [f"clock:1:{clock}" for clock in network.clocks]
    for template in network.templates:
        name = template.name
        lines.append(f"process:{name}")
        for index, (invariant, kind) in enumerate(zip(template.invariants, template.kinds, strict=True)):
            marks = [
                f"labels:{name}_l{index}",
                *["initial:"] * (index == 0),
                *[f"invariant:{invariant}"] * bool(invariant),
            ]
            marks += {"": [], "urgent": ["urgent:"], "commit": ["committed:"]}[kind]
            lines.append(f"location:{name}:l{index}{{{' : '.join(marks)}}}")
        for edge in template.edges:
            event = {"": "tau", "!": "send", "?": "receive"}[edge.sync[-1:]]
            partners = [other for each in network.templates if each is not template for other in each.edges]
            if edge.sync and not any(other.sync and other.sync != edge.sync for other in partners):
                continue  # TChecker would let an event that is in no vector fire alone
            labels = [f"provided:{'&&'.join(edge.guard)}"] * bool(edge.guard)
            labels += [f"do:{';'.join(edge.updates)}"] * bool(edge.updates)
            lines.append(f"edge:{name}:l{edge.source}:l{edge.target}:{event}{{{' : '.join(labels)}}}")
    lines += [f"sync:{a.name}@send:{b.name}@receive" for a, b in permutations(network.templates, 2)]
    return "\n".join(line if line.startswith("sync") else spell(line) for line in lines) + "\n"


def against_tchecker(seed):
    network, counts = _common_network(seed), Counter()
    subject, model = Subject(spell(network.xta())), _for_tchecker(network)
    for _ in range(QUESTIONS):
        places = list({place[0]: place for place in (network.place(), network.place())}.values())
        labels = ",".join(place.replace(".", "_") for place in places)
        command = ["tck-reach", "-a", "covreach", "-l", labels]
        printed = subprocess.run(command, input=model, capture_output=True, text=True, check=True).stdout
        expected = {"true": True, "false": False}[printed.split("REACHABLE ")[1].split()[0]]
        result = subject.check(f"E<> {' && '.join(places)}")
        assert (answer_of(result), result.dense) == (expected, True), f"seed {seed}, {places}\n{subject.text}\n{model}"
        counts["reachable" if expected else "unreachable"] += 1
        counts["only between ticks"] += any(e.kind == "between whole time units" for e in result.explanations)
    return counts
