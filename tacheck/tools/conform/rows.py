"""Reads the rows of a log, as CSV or JSON Lines, in the model's terms."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from tacheck.base.errors import InvalidError, Remark, suggestion
from tacheck.model.interpreter.window import Time
from tacheck.model.network import Network
from tacheck.tools.conform.times import DECIMALS, Clock, Unreadable, number_of

SILENCE = -1  # in place of a channel, in a row without an event

Label = tuple[int, tuple[tuple[int, int], ...]]  # a channel, and slots with the values that they have afterwards
Row = tuple[int, Time, Label]  # with its line and its ticks
_Cells = tuple[int, str, tuple[str, ...]]  # a line, its time, and its event followed by the values of the columns

_SEPARATORS = ",;\t|"
_COMMENTS = ("# ", "#")  # but #12 may number a row, and #N/A is a spreadsheet's error
_MOST_TITLE_LINES = 100
_KEPT_LABELS = 1 << 14


class Names:
    """Finds a name whatever its blanks, and whatever its case unless that tells two apart."""

    def __init__(self, numbers: Mapping[str, int]):
        self._exact = {"".join(name.split()): number for name, number in numbers.items()}
        self._folded: dict[str, list[str]] = {}
        for name in self._exact:
            self._folded.setdefault(name.casefold(), []).append(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._exact)

    def find(self, text: str) -> int | None:
        name = "".join(text.split())
        alike = [name] if name in self._exact else self._folded.get(name.casefold(), [])
        if len(alike) > 1:
            raise Unreadable(f"'{text}' may be {' or '.join(alike)}; write it as the model does")
        return self._exact[alike[0]] if alike else None


class Reader:
    """`channels` and `slots` are those that the rows so far have named. Raises InvalidError, with the line."""

    def __init__(self, network: Network, name: str, clock: Clock):
        self.name, self.clock = name, clock
        self.channels, self.slots, self.ignored = set[int](), set[int](), list[str]()
        self.warnings: list[Remark] = []
        self._network, self._line = network, 0
        self._events = Names({channel.name: number for number, channel in enumerate(network.channels)})
        self._variables = Names({slot.name: at for at, slot in enumerate(network.slots) if not slot.is_location})
        self._has_event_key = False
        self._columns: list[int] = []  # the slot of each column that names a variable

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        clock, label_of, before, text_before = self.clock, lru_cache(_KEPT_LABELS)(self._label), 0, ""
        try:
            for line, text, cells in self._cells(iter(lines)):
                self._line = line
                if not text:
                    raise Unreadable("this row has no time")
                if (ticks := clock.read(text)) < before:
                    earlier = f"{text_before} in the row before" if text_before else "the model's start; see --start"
                    raise Unreadable(f"time runs backwards: {text} is earlier than {earlier}")
                before, text_before = ticks, text  # type: ignore[assignment]
                yield line, ticks, label_of(cells)
        except (Unreadable, csv.Error) as trouble:
            error = InvalidError(str(trouble), file=self.name)
            error.line = self._line or None
            raise error from None
        if clock.was_rounded:
            self.warnings.append(Remark(f"times are rounded to {DECIMALS} decimals", file=self.name))

    def _cells(self, lines: Iterator[str]) -> Iterator[_Cells]:
        first = 0
        for self._line, line in zip(range(1, _MOST_TITLE_LINES + 1), lines, strict=False):
            line = line.removeprefix("\ufeff")
            first = first or self._line * bool(line.strip())
            if line.lstrip().startswith("{"):
                return self._objects(chain([line], lines), self._line)
            for separator in _SEPARATORS:
                header = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
                if {"time", "event"} <= set(map(str.casefold, header)):
                    self.clock.has_decimal_commas = separator == ";"
                    return self._table(lines, header, separator, self._line)
        self._line = first
        raise Unreadable(
            "there is no header with the columns 'time' and 'event'; a log is CSV or JSON Lines, in UTF-8"
            if first
            else "the log is empty"
        )

    def _places(self, names: Sequence[str]) -> tuple[int | None, list[int]]:
        """Of the time; and of the event and each of `_columns`, which is -1 where it is missing."""
        places: dict[str | int, int] = {}
        for place, name in enumerate(names):
            own = name.casefold() if name.casefold() in ("time", "event") else None
            # A variable `Time` beside the column `time` is that variable.
            meaning = own if own and (name == own or own not in names) else self._variables.find(name)
            if (meaning := own if meaning is None else meaning) is None:
                self._ignore(name)
            elif places.setdefault(meaning, place) != place:
                raise Unreadable(f"the columns '{names[places[meaning]]}' and '{name}' are the same; rename one")
        self._has_event_key |= "event" in places
        self._columns += [slot for slot in places if isinstance(slot, int) and slot not in self._columns]
        return places.get("time"), [places.get("event", -1), *(places.get(slot, -1) for slot in self._columns)]

    def _ignore(self, name: str) -> None:
        if name and name not in self.ignored and len(self.ignored) < _MOST_TITLE_LINES:
            self.ignored.append(name)
            parts = [known for known in self._variables if known.startswith((f"{name}[", f"{name}."))]
            owned = [known for known in self._variables if known.endswith(f".{name}")]
            meant = (f"to have it checked, name one variable, as in '{known}'" for known in parts + owned)
            if hint := next(meant, None) or suggestion(name, [*self._variables, "event"]):
                self.warnings.append(Remark(f"the column '{name}' is ignored; {hint}", file=self.name))

    def _table(self, lines: Iterator[str], header: list[str], separator: str, above: int) -> Iterator[_Cells]:
        time, (event, *others) = self._places(header)
        assert time is not None
        reader, width = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), len(header)
        line = above + 1
        try:
            for cells in reader:
                if cells and cells[0][:2] in _COMMENTS:
                    cells = []
                if len(cells) != width:
                    if any(map(str.strip, cells[width:])):
                        self._line, hint = line, "; quote a decimal comma, or separate with semicolons"
                        raise Unreadable(
                            f"this row has {len(cells)} cells, and the header {width}{hint * (separator == ',')}"
                        )
                    cells += [""] * (width - len(cells))
                text = cells[time].strip()
                if text or any(map(str.strip, cells)):
                    yield line, text, (cells[event], *[cells[at] for at in others]) if others else (cells[event],)
                line = above + 1 + reader.line_num
        except csv.Error:
            self._line = line
            raise

    def _objects(self, lines: Iterator[str], first: int) -> Iterator[_Cells]:
        decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
        places = lru_cache(256)(self._places)
        for self._line, line in enumerate(lines, first):
            try:
                row = decode(line)
            except (ValueError, RecursionError) as error:
                if line.isspace() or not line:
                    continue
                cause = getattr(error, "msg", "it nests too deeply")
                raise Unreadable(f"this line is not JSON: {cause}; write one whole object on each line") from None
            if type(row) is not dict:
                raise Unreadable('this line is not an object, as in {"time": 1.5, "event": "send"}')
            values = list(row.values())
            if set(map(type, values)) != {str}:
                row = dict(part for name, value in row.items() for part in _flat(name, value))
                values = list(row.values())
            time, others = places(tuple(row))
            values.append("")
            yield self._line, "" if time is None else values[time].strip(), tuple([values[at] for at in others])
        if not self._has_event_key and not self._columns:
            self._line = first
            raise Unreadable("no row has the key 'event', or one that names a variable")

    def _label(self, cells: tuple[str, ...]) -> Label:
        event, channel = cells[0].strip().rstrip("!?"), SILENCE
        if event:
            if (found := self._events.find(event)) is None:
                hint = suggestion(event, self._events)
                raise Unreadable(f"the model has no channel '{event}'{f'; {hint}' if hint else ''}")
            self.channels.add(channel := found)
        given = [(slot, text.strip()) for slot, text in zip(self._columns, cells[1:], strict=False) if text.strip()]
        self.slots.update(slot for slot, _ in given)
        return channel, tuple((slot, self._value(slot, text)) for slot, text in given)

    def _value(self, slot: int, text: str) -> int:
        if text.casefold() in ("false", "true"):
            return int(text.casefold() == "true")
        number, name = number_of(text.replace(",", ".")), self._network.slots[slot].name
        if number is None or number.denominator != 1 or text[-4:] in (",000", ".000"):
            raise Unreadable(f"'{text}' is no value for {name}; write a whole number, true or false, or nothing")
        return int(number)


def _flat(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """A list or an object stands for the parts of an array, a struct or a process."""
    if isinstance(value, list):
        for index, part in enumerate(value):
            yield from _flat(f"{name}[{index}]", part)
    elif isinstance(value, dict):
        for field, part in value.items():
            yield from _flat(f"{name}.{field}", part)
    else:
        yield name, "" if value is None else str(value)
