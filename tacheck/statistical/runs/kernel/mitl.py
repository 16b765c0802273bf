"""MITL on the initial state and those after each transition. A window counts from the state at which it is asked."""

from math import inf

from tacheck.native.signal import check_stop
from tacheck.statistical.runs.kernel.hooks import CLOSE
from tacheck.statistical.runs.kernel.run import BOTH, EITHER, NEXT, PREDICATE, RELEASE, Run

OPEN = -1


def _until(run: Run, number: int, count: int, later: float, hopeful: bool) -> None:
    """R is U with its operands and its result negated."""
    part, moments = run.parts[number], run.moments
    flip = part.op == RELEASE
    broken, opens = count, count  # from the moment on: the first without the left side, and the first in the window
    for index in range(count - 1, -1, -1):  # once over the run so far
        moment = moments[index]
        blur = CLOSE * (moment.time + part.last)
        if (moment.parts >> part.left) & 1 == flip:
            broken = index
        moment.goal = moments[index + 1].goal if index + 1 < count else count
        if (moment.parts >> part.right) & 1 != flip:
            moment.goal = index
        while opens > index and moments[opens - 1].time >= moment.time + part.first - blur:  # once, in all
            opens -= 1
        goal, closes = moments[opens].goal if opens < count else count, moment.time + part.last + blur
        if goal < count:
            truth = goal <= broken and moments[goal].time <= closes
        else:
            truth = hopeful != flip and broken == count and later <= closes
        moment.parts |= (truth != flip) << number


def _holds(run: Run, count: int, later: float, hopeful: bool) -> bool:
    """Given the first `count` moments, and none before `later`. The rest are all for it, or all against it."""
    moments = run.moments
    for index in range(count):  # once over the run so far
        moments[index].parts = 0
    for number in range(run.part_count):
        check_stop(run.signal)
        part = run.parts[number]
        if part.op > NEXT:
            _until(run, number, count, later, hopeful)
            continue
        for index in range(count):  # once over the run so far
            moment = moments[index]
            if part.op == PREDICATE:
                bits = moment.truths >> part.left
            elif part.op == BOTH:
                bits = moment.parts >> part.left & moment.parts >> part.right
            elif part.op == EITHER:
                bits = moment.parts >> part.left | moment.parts >> part.right
            else:
                bits = moments[index + 1].parts >> part.left if index + 1 < count else hopeful and later < inf
            moment.parts |= (bits & 1) << number
    return (moments[0].parts >> (run.part_count - 1)) & 1 != 0


def _verdict(run: Run, count: int, later: float) -> int:
    return 1 if _holds(run, count, later, False) else OPEN if _holds(run, count, later, True) else 0


def decide(run: Run, later: float) -> None:
    """End the run if its moments settle the formula, given that the next is at `later` or after."""
    moments, verdict = run.moments, _verdict(run, run.moments.count, later)
    if verdict == OPEN:
        return
    low, high = 0, moments.count + 1  # the fewest moments that settle it by themselves are in (low, high]
    while high - low > 1:  # a binary search
        middle = (low + high) >> 1
        if _verdict(run, middle, moments[middle - 1].time) == OPEN:
            low = middle
        else:
            high = middle
    run.measure = min(moments[high - 1].time if high <= moments.count else later, run.bound)
    run.value, run.is_over = float(verdict), True


def add_moment(run: Run) -> None:
    moment = run.moments.extend(1)[0]
    moment.time, moment.truths = run.now, run.truths
    if run.moments.count & (run.moments.count - 1) == 0 or run.now > run.bound:
        decide(run, run.now)
