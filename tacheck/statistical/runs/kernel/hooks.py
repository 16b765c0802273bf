"""What a model's code calls where it reads clocks. Each hook takes a number and three doubles.

A *gap* is the difference of a comparison's sides, where that is not linear in time. flow.py watches it for a change.

Sums of delays are rounded, so two sides count as equal if they are within CLOSE of their size and of the time that
has passed. An open end, as of `x > 3`, lies a few times that far from 3. A slope is that of `a - b` during a delay,
and NaN if it is not constant.
"""

from tacheck.statistical.runs.kernel.run import MOST_GAPS, Run

CLOSE = 2.0**-42
BELOW, EQUAL, ABOVE = 1, 2, 4
LARGER, SMALLER, EXCESS = 0, 1, 2
_TINY = 1e-290
_ALL_WHOLE = 2.0**52
_WORD = (1 << 64) - 1


def hashed(before: int, number: int) -> int:
    return (before * 0x100000001B3 + number) & _WORD


def _blur(run: Run, a: float, b: float, slope: float) -> float:
    return run.band + CLOSE * (min(abs(a), abs(b)) + abs(slope) * run.now)


def _nudge(run: Run, a: float, b: float, slope: float, delay: float) -> float:
    """From the delay after which the sides meet to one at which they differ."""
    return 4.0 * ((run.band + CLOSE * max(abs(a), abs(b))) / abs(slope) + CLOSE * (run.now + delay)) + _TINY


def _sign(gap: float, blur: float) -> int:
    return ABOVE if gap > blur else BELOW if gap < -blur else EQUAL


def _add_gap(run: Run, value: float, item: int) -> None:
    if run.gap_count < MOST_GAPS:
        gap = run.gaps[run.gap_count]
        gap.value, gap.item = value, item
        run.gap_count += 1


def compare(run: Run, signs: int, a: float, b: float, slope: float) -> bool:
    """Whether `a - b` has one of the signs now. Notes what it takes to see that change."""
    gap = a - b
    if slope != slope:
        sign = _sign(gap, _blur(run, a, b, 0.0))
        run.signature, run.is_loose = hashed(run.signature, sign), True
        run.zeros += sign == EQUAL
        if gap != 0.0:
            run.nearest = min(run.nearest, abs(gap))
        _add_gap(run, gap, -1)
        return signs & sign != 0
    sign = _sign(gap, _blur(run, a, b, slope))
    if slope != 0.0 and sign == EQUAL:
        run.turns_at = min(run.turns_at, _nudge(run, a, b, slope, 0.0))
    elif slope != 0.0 and (sign == BELOW) == (slope > 0.0):
        delay = -gap / slope
        nudge = _nudge(run, a, b, slope, delay) if run.item_count else delay  # an item may jump, so is seen just before
        run.turns_at = min(run.turns_at, delay - nudge if delay > 2.0 * nudge else delay)
    return signs & sign != 0


def constrain(run: Run, signs: int, a: float, b: float, slope: float) -> bool:
    """Narrows the window by `a < b` or `a <= b`. False if no delay will do."""
    if slope != slope:
        return compare(run, signs, a, b, slope)
    sign = _sign(a - b, _blur(run, a, b, slope))
    holds = signs & sign != 0
    if slope > 0.0 if holds else slope < 0.0:
        delay = 0.0 if sign == EQUAL else (b - a) / slope
        nudge = 0.0 if signs & EQUAL or delay > 1e300 else _nudge(run, a, b, slope, delay)
        if holds:
            run.last = min(run.last, max(delay - nudge, 0.0))
        else:
            run.first = max(run.first, delay + nudge)
        return True
    return holds


def track(run: Run, _: int, whole: float, gap: float, _c: float) -> int:
    """An integer that is computed from clocks, as by `signbit`, and may change where the gap is 0."""
    run.signature, run.is_loose = hashed(run.signature, int(whole)), True
    _add_gap(run, gap, -1)
    return int(whole)


def rounding(run: Run, halves: int, value: float, _b: float, _c: float) -> float:
    """A value that is about to be rounded: the result jumps where it passes a whole number plus that many halves."""
    moved = value + 0.5 * halves
    if abs(moved) < _ALL_WHOLE:
        whole = int(moved) - (moved < int(moved))
        run.signature, run.is_loose = hashed(run.signature, whole), True
        _add_gap(run, (moved - whole) * (whole + 1 - moved), -1)
    return value


def clipped(run: Run, how: int, a: float, b: float, _: float) -> float:
    """fmax, fmin or fdim. The result can be flat for long, so it is the operands that show what is coming."""
    _add_gap(run, a - b, -1)
    return max(a, b) if how == LARGER else min(a, b) if how == SMALLER else a - b if a > b else 0.0


def report(run: Run, item: int, value: float, _: float, slope: float) -> int:
    run.items[item].value = value
    if slope != slope:
        _add_gap(run, value, item)
    return 0
