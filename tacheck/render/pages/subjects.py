"""What a query is about, so that the viewer can keep it in sight."""

from __future__ import annotations

import re

from tacheck.model.runs.named import State

_MEMBER = re.compile(r"(\w+)(\((?:[^()]|\([^()]*\))*\))?\s*\.\s*(\w+)")
_MOST_VALUES = 12


def subjects(text: str, end: State) -> list[str]:
    """The processes, variables and clocks that the text names: a query, and what is said of its answer.

    `P(i).l` stands for those of the template that are in `l` at the `end`; or for all, if no other names one.
    """
    processes, values = dict[str, None](), [*end.variables, *end.clocks]
    families, words = dict[str, list[str]](), set(re.findall(r"(?<![\w.])\w+", text))
    for name in end.locations:
        families.setdefault(name.partition("(")[0], []).append(name)
    mentions = [(base, base + "".join(given.split()), member) for base, given, member in _MEMBER.findall(text)]
    for base, name, member in mentions:
        members = families.get(base, [])
        exact = [own for own in members if own.replace(" ", "") == name]
        processes |= dict.fromkeys(exact or [own for own in members if end.locations[own] == member])
    for base, _, _ in mentions:
        if processes.keys().isdisjoint(members := families.get(base, [])):
            processes |= dict.fromkeys(members)
    words |= {
        f"{name}.{member}" for base, _, member in mentions for name in families.get(base, []) if name in processes
    }
    pieces = set(re.split(r"[\s,]+\(?", text))
    whole = [name for name in values if name in pieces]  # as in `load[2] = 3`
    words -= end.locations.keys()
    named = [name for name in values if {name.partition("[")[0], name.partition(".")[0]} & words]
    return [*processes, *list(dict.fromkeys([*whole, *named]))[:_MOST_VALUES]]
