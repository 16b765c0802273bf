"""The values that constants take, and their combinations."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, islice, product
from typing import NamedTuple

from tacheck.base.errors import InvalidError
from tacheck.base.limits import LimitError
from tacheck.language.loading import Constant, spelled

MOST_POINTS = 1_000_000
_WHOLE = r"\s*([-+]?\d{1,18})\s*"
_RANGE = re.compile(rf"{_WHOLE}\.\.{_WHOLE}(?::{_WHOLE})?", re.ASCII)
_DECIMAL = r"\s*([-+]?\d{1,12}(?:\.\d{1,12})?)\s*"
_DECIMALS = re.compile(rf"{_DECIMAL}\.\.{_DECIMAL}:{_DECIMAL}", re.ASCII)
_TEXT = r'"(?:[^"\\]|\\.)*"'

Setting = dict[str, Constant]


class _Decimals(tuple[str, ...]):
    """A range for a double, such as 0.1..0.9:0.1."""


def _too_many(count: str) -> LimitError:
    hint = "take larger steps, as in T=100..900:50, or bisect with --boundary"
    return LimitError(f"{count} points are past the limit of {MOST_POINTS:,} for a sweep", hint=hint)


def is_range(values: Sequence[Constant]) -> bool:
    return isinstance(values, range | _Decimals)


def size(values: Sequence[Constant]) -> int:
    """As `len`, which overflows for a huge range."""
    return (values[-1] - values[0]) // values.step + 1 if isinstance(values, range) and values else len(values)


def _items(text: str) -> Iterator[str]:
    """Split at the commas that are outside all brackets and quotes."""
    depth = start = 0
    for mark in re.finditer(rf"{_TEXT}|[][(){{}},]", text):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if mark[0] == "," and not depth:
            yield text[start : mark.start()]
            start = mark.end()
    yield text[start:]


def _item(name: str, text: str) -> Sequence[Constant]:
    if found := (whole := _RANGE.fullmatch(text)) or _DECIMALS.fullmatch(text):
        first, last, step = map(Decimal, found.groups("1"))
        if step <= 0:
            raise InvalidError(f"the step of {name}={text} must be above 0")
        if last < first:
            raise InvalidError(f"the range {name}={text} is empty", hint="the least value comes first")
        if whole:
            return range(int(first), int(last) + 1, int(step))
        if (count := int((last - first) / step) + 1) > MOST_POINTS:
            raise LimitError(f"{name}={text} has {count:,} values, past the limit of {MOST_POINTS:,}")
        return _Decimals(f"{first + index * step:f}" for index in range(count))
    if ".." in re.sub(_TEXT, "", text):
        hint = "write it as in T=240..260, T=100..900:50 or P=0.1..0.9:0.1"
        raise InvalidError(f"{name}={text} is not a range", hint=hint)
    if not (text := text.strip()):
        raise InvalidError(f"a value of {name} is missing", hint="write a list as in N=2,3,5")
    is_whole = re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", text)
    return [int(text) if is_whole else {"true": True, "false": False}.get(text, text)]


def parse_values(name: str, text: str) -> Sequence[Constant]:
    """What follows `-D NAME=`. One range stays a `range`."""
    parts = [_item(name, item) for item in _items(text)]
    if len(parts) > 1 and (count := sum(map(size, parts))) > MOST_POINTS:
        raise _too_many(f"{count:,}")
    return parts[0] if len(parts) == 1 else listed(name, chain(*parts))


def listed(name: str, values: Iterable[Constant]) -> Sequence[Constant]:
    """Each value once. `values` may be endless."""
    if not isinstance(values, range):
        taken = list(islice(values, MOST_POINTS + 1))
        if len(taken) > MOST_POINTS:
            raise _too_many(f"{len(taken):,} or more")
        values = list({spelled(value): value for value in taken}.values())
    if not values:
        raise InvalidError(f"there are no values for {name}")
    return values


def as_number(value: Constant) -> float | None:
    """After -D, the value of a double is kept as text."""
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]+)?(e[-+]?[0-9]{1,2})?", value):
        return float(value)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def label(setting: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={spelled(value)}" for name, value in setting.items())


class Grid(NamedTuple):
    """Every combination of the `swept` values. If one constant is `bisected`, only a few of its values are tried."""

    swept: dict[str, Sequence[Constant]]
    fixed: Setting
    bisected: str | None

    @staticmethod
    def of(swept: dict[str, Sequence[Constant]], fixed: Setting, *, boundary: bool) -> Grid:
        if not swept:
            hint = "give a constant several values, as in -D T=240..260, -D T=100..900:50 or -D N=2,3,5"
            raise InvalidError("there is nothing to sweep", hint=hint)
        for name in swept.keys() & fixed.keys():
            raise InvalidError(f"{name} is both swept and given one value")
        grid = Grid(swept, fixed, _bisected(swept) if boundary else None)
        if grid.total > MOST_POINTS:
            raise _too_many(f"{grid.total:,}")
        return grid

    @property
    def crossed(self) -> dict[str, Sequence[Constant]]:
        return {name: values for name, values in self.swept.items() if name != self.bisected}

    @property
    def total(self) -> int:
        """How many combinations `settings` gives."""
        return math.prod(map(size, self.crossed.values()))

    def settings(self) -> Iterator[Setting]:
        """The last constant changes fastest. The bisected one is left out."""
        crossed = self.crossed
        return (dict(zip(crossed, values, strict=True)) for values in product(*crossed.values()))

    def corner(self, end: int) -> Setting:
        return self.fixed | {name: values[end] for name, values in self.swept.items()}


def _bisected(swept: Mapping[str, Sequence[Constant]]) -> str:
    ranges = [name for name, values in swept.items() if is_range(values)] or list(swept)
    if len(ranges) > 1:
        hint = "give that one as a range, as in T=1..500, and the others as lists, as in N=2,3,4"
        raise InvalidError(f"cannot tell whether to bisect {' or '.join(ranges)}", hint=hint)
    if size(swept[ranges[0]]) < 2:
        raise InvalidError(f"{ranges[0]} has only one value, so there is nothing to bisect")
    return ranges[0]
