"""The times of a log: numbers or dates, read exactly, and written back in the same terms.

A *tick* is a billionth of the log's number, or a nanosecond of its dates.
"""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from tacheck.base.errors import InvalidError
from tacheck.model.interpreter.window import Time, tidy

DECIMALS = 9
TICKS: int = 10**DECIMALS

Given = int | float | str | Fraction | Decimal

_NUMBER = re.compile(r"[-+]?(\d{1,30}(\.\d{0,400})?|\.\d{1,400})([eE][-+]?\d\d?)?|\d{1,30}/[1-9]\d{0,29}")
_BEYOND_MICROSECONDS = re.compile(r"[.,][0-9]{6}([0-9]{1,3})")
_SCALES: list[int] = [10 ** (DECIMALS - count) for count in range(DECIMALS + 1)]
_MICROSECOND = timedelta(microseconds=1)
_SECONDS: dict[str, Time] = {
    "ns": Fraction(1, TICKS),
    "us": Fraction(1, 10**6),
    "ms": Fraction(1, 1000),
    "s": 1,
    "min": 60,
    "h": 3600,
}


class Unreadable(Exception):
    """What is wrong with a cell. Whoever catches it knows the line."""


def number_of(text: str) -> Fraction | None:
    return Fraction(text) if _NUMBER.fullmatch(text) else None


def decimal(number: Time) -> str:
    """Exactly: as a fraction, if it has more decimals than a log's time keeps."""
    ticks = number * TICKS
    if ticks.denominator != 1:
        return str(number)
    whole, rest = divmod(abs(int(ticks)), TICKS)
    return f"{'-' * (number < 0)}{whole}.{rest:0{DECIMALS}}".rstrip("0").rstrip(".")


class Timing(NamedTuple):
    """How the times of a log are to be taken. `is_duration` if the unit was given as in 1ms."""

    unit: Fraction
    is_duration: bool
    tolerance: Fraction
    start: str | None


def timing_of(unit: Given | timedelta | None, tolerance: Given, start: Given | datetime | None) -> Timing:
    text = f"{unit // _MICROSECOND}us" if isinstance(unit, timedelta) else "1" if unit is None else str(unit).strip()
    suffix = re.search(r"(ns|[uµμ]s|ms|s|min|h)?$", text)
    assert suffix
    length = number_of(text[: suffix.start()].strip() or "1" * bool(suffix[0]))
    if length is None or length <= 0:
        raise InvalidError(f"'{text}' is not a unit", hint="give a number above 0, or for dates a duration such as 1ms")
    if (slack := number_of(str(tolerance).strip())) is None or slack < 0:
        raise InvalidError(f"'{tolerance}' is not a tolerance", hint="give a number of the model's units, as in 0.05")
    seconds = _SECONDS[re.sub("[µμ]", "u", suffix[0] or "s")]
    return Timing(length * seconds, bool(suffix[0]), slack, None if start is None else str(start).strip())


class Clock:
    """Reads the times of one log, as ticks since the model's start. The first time decides which kind all are."""

    def __init__(self, timing: Timing):
        self.timing = timing
        self.has_decimal_commas = False  # or else 1,234 may be either
        self.was_rounded = False
        self.finest = 1  # the common denominator of the ticks that are not whole
        self._mark = ""  # before the decimals
        self._zero: Time = 0  # ticks; with dates, those beyond the microseconds of `_origin`
        self._origin: datetime | None = None
        self._is_of_day = False
        self.read = self._first

    def _first(self, text: str) -> Time:
        start, is_number = self.timing.start, bool(re.fullmatch(r"[-+]?[0-9.,/' ]+([eE][-+]?[0-9]+)?", text))
        if is_number and text.count("/") < 2 and not re.match(r"\d+\.\d+\.\d{4}", text):
            if self.timing.is_duration:
                raise Unreadable(f"the time {text} is a number, so --unit must be a number too, such as 0.001")
            if start is not None and (zero := number_of(start)) is None:
                raise Unreadable(f"the time {text} is a number, but --start {start} is not")
            self._zero, self.read = self._ticks(zero) if start is not None and zero else 0, self._number
        else:
            first = self._moment(text)
            self._is_of_day = first.date() == date.min
            try:
                self._origin, self.read = first if start is None else self._moment(start), self._date
            except Unreadable:
                raise Unreadable(f"the time {text} is a date, but --start {start} is not") from None
            self._zero = _nanoseconds(start or text)
        return self.read(text)

    def _number(self, text: str) -> Time:
        whole, mark, decimals = text.partition(self._mark or ".")
        digits = whole + decimals
        if digits.isdecimal() and len(decimals) <= DECIMALS and len(whole) < 30 and (not mark or self._mark):
            return int(digits) * _SCALES[len(decimals)] - self._zero
        mark = "," if "," in text else "." if "." in text else self._mark
        if (number := number_of(text.replace(",", "."))) is None:
            raise Unreadable(f"the time '{text}' is not a number; write it as in 1234.5, with no mark for thousands")
        if self._mark not in ("", mark):
            fix = "use one mark for decimals, and none for thousands"
            raise Unreadable(f"the time {text} has a '{mark}', but an earlier one has a '{self._mark}'; {fix}")
        if not self._mark and not self.has_decimal_commas and re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", text):
            meanings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
            raise Unreadable(f"the time {text} may mean {meanings}; write one of those")
        self._mark = mark
        return self._ticks(number, is_exact="/" in text) - self._zero

    def _ticks(self, number: Fraction, *, is_exact: bool = False) -> Time:
        ticks = number * TICKS
        if is_exact:
            self.finest *= (ticks * self.finest).denominator
            return tidy(ticks)
        self.was_rounded |= ticks.denominator != 1
        return round(ticks)

    @staticmethod
    def _moment(text: str) -> datetime:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            with suppress(ValueError):
                if ":" in text:
                    return datetime.combine(date.min, time.fromisoformat(text))
        raise Unreadable(f"the time '{text}' is neither a number nor an ISO date, as in 2026-03-01T12:00:05.25")

    def _date(self, text: str) -> Time:
        assert self._origin
        moment = self._moment(text)
        if (moment.tzinfo is None) != (self._origin.tzinfo is None):
            raise Unreadable(f"the time {text} has {'a' if moment.tzinfo else 'no'} zone, unlike the one at the start")
        if (moment.year == 1) != self._is_of_day:
            raise Unreadable(f"the time {text} has {'a' if self._is_of_day else 'no'} date, unlike the first one")
        return (moment - self._origin) // _MICROSECOND * 1000 + _nanoseconds(text) - self._zero

    def in_units(self, ticks: Time) -> Time:
        return tidy(ticks / (self.timing.unit * TICKS))

    def spell(self, units: Time) -> str:
        """A time of the model, as the log would have it."""
        ticks = units * self.timing.unit * TICKS + self._zero
        if self._origin is None:
            return decimal(tidy(ticks / TICKS))
        seconds, rest = divmod(round(ticks) + 1000 * self._origin.microsecond, TICKS)
        moment = self._origin.replace(microsecond=0) + timedelta(seconds=seconds)
        text = moment.isoformat(" ")
        return f"{text[11 * self._is_of_day : 19]}{decimal(Fraction(rest, TICKS))[1:]}{text[19:]}"


def _nanoseconds(text: str) -> int:
    """Those that `datetime` drops."""
    found = _BEYOND_MICROSECONDS.search(text)
    return int(found[1].ljust(3, "0")) if found else 0
