"""A mismatch in the user's terms: the log's own times, and the model's names and lines."""

from __future__ import annotations

from collections.abc import Sequence

from tacheck.model.interpreter.window import Time
from tacheck.model.network import Network
from tacheck.tools.conform.mismatch import Allowed, Mismatch
from tacheck.tools.conform.rows import SILENCE, Label
from tacheck.tools.conform.times import Clock

_MOST_LISTED = 6


def sentence(network: Network, clock: Clock, time: Time, label: Label, found: Mismatch) -> str:
    channel, wanted = label
    at = clock.spell(time)
    what = f"nothing until {at}" if channel == SILENCE else f"`{network.channels[channel].name}` at {at}"
    if found.values is not None:
        wrong = [(slot, value) for slot, value in wanted if value not in found.values[slot]]
        logged = " and ".join(_values(network, slot, [value]) for slot, value in wrong or wanted)
        possible = " and ".join(_values(network, slot, found.values[slot]) for slot, _ in wrong)
        what = f"{logged} at {at}" if channel == SILENCE else f"{what} with {logged}"
        return f"{what}; the model has {possible or 'each of these values, but not together,'} there"
    because = _because(found.causes)
    if found.missed and found.missed.event:
        own = [_window(clock, window) for window in found.allowed if window.event == found.missed.event]
        return f"{what}; it had to come {_either(own)}{because}"
    events = _either([f"`{window.event}` {_window(clock, window)}" for window in found.allowed])
    if found.missed and found.missed.to is not None:
        end = f"{'reach' if 'to' in found.missed.excludes else 'pass'} {clock.spell(found.missed.to)}"
        if len(found.allowed) == 1:
            (only,) = found.allowed
            before = "" if channel == SILENCE else "before that, "
            return f"{what}; {before}`{only.event}` had to come {_window(clock, only)}{because}"
        without = f" without {events}" if events else ""
        return f"{what}; time cannot {end}{without}{because}"
    return f"{what}; the model allows only {events}" if events else f"{what}; the model allows no event there"


def _because(causes: Sequence[str]) -> str:
    by_line: dict[str, list[str]] = {}
    for bound, _, line in (cause.rpartition(" on line ") for cause in causes if cause.startswith("`")):
        by_line.setdefault(line, []).append(bound)
    bounds = " and ".join(f"{' and '.join(own)} on line {line}" for line, own in by_line.items())
    reasons = [cause for cause in causes if not cause.startswith("`")] + [f"of {bounds}"] * bool(bounds)
    return f", because {', and '.join(reasons)}" if reasons else ""


def _either(items: Sequence[str]) -> str:
    more = [f"{len(items) - _MOST_LISTED:,} more"] * (len(items) > _MOST_LISTED)
    return " or ".join([*items[:_MOST_LISTED], *more])


def _values(network: Network, slot: int, values: Sequence[int]) -> str:
    name, type_, *_ = network.slots[slot]
    spelled = [("false", "true")[value] if type_.boolean and value in (0, 1) else str(value) for value in values]
    return f"{name} = {_either(spelled)}"


def _window(clock: Clock, window: Allowed) -> str:
    first, is_after = clock.spell(window.from_), "from" in window.excludes
    if window.to is None:
        return f"after {first}" if is_after else f"at {first} or later"
    if window.to == window.from_:
        return f"at {first}"
    last = clock.spell(window.to)
    if not window.excludes:
        return f"between {first} and {last}"
    return (
        f"{'after' if is_after else 'at or after'} {first} and {'before' if 'to' in window.excludes else 'by'} {last}"
    )
