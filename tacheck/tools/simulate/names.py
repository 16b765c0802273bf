"""The processes, variables and clocks that --show, --hide and --by name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tacheck.base.errors import InvalidError, suggestion
from tacheck.model.network import Network


class Choice(NamedTuple):
    """The names in the labels. If none are `shown`, they are all but the variables that never change."""

    shown: frozenset[str] = frozenset()
    hidden: frozenset[str] = frozenset()


def choose_names(network: Network, show: Sequence[str], hide: Sequence[str]) -> Choice:
    names = [*(p.name for p in network.processes), *(s.name for s in network.slots if not s.is_location)]
    names += network.clocks
    return Choice(frozenset(matching(names, show)), frozenset(matching(names, hide)))


def matching(names: Sequence[str], patterns: Sequence[str]) -> Iterator[str]:
    for pattern in _patterns(patterns):
        found = [name for name in names if pattern.replace(" ", "") in _spellings(name)]
        if not found:
            hint = suggestion(pattern, {spelling for name in names for spelling in _spellings(name)})
            raise InvalidError(f"there is no process, variable or clock '{pattern.strip()}'", hint=hint)
        yield from found


def _patterns(options: Sequence[str]) -> list[str]:
    return [part for given in options for part in re.findall(r"(?:\([^)]*\)|[^,])+", given)]


def _spellings(name: str) -> set[str]:
    """`P(1).a[2]` answers to that, to `P(1).a`, `P(1)` and `P`, and to `P.a` and `a`."""
    name = name.replace(" ", "")
    forms = {name, re.sub(r"\(.*?\)", "", name), name.partition(".")[2]}
    return {form[: end.start()] for form in forms for end in re.finditer(r"[.\[(]|$", form)} - {""}


def chosen_slots(network: Network, names: Sequence[str]) -> list[int]:
    """For --by, where a process stands for its location alone."""
    slots = []
    for pattern in _patterns(names):
        found = choose_names(network, [pattern], []).shown
        own = [process.slot for process in network.processes if process.name in found]
        own = own or [number for number, slot in enumerate(network.slots) if slot.name in found]
        if not own:
            raise InvalidError(f"'{pattern.strip()}' is a clock", hint="states are merged by processes and variables")
        slots += own
    if not slots:
        raise InvalidError("--by names nothing", hint="give processes and variables, separated by commas")
    return sorted(set(slots))
