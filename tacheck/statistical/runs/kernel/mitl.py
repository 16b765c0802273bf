"""MITL in continuous time: each part of a formula is worked out as the stretches of the run in which it holds.

A run is a list of moments, each of which lasts until the next. Several can fall at one instant, so a place in the run,
a *mark*, is a time and a rank among the moments of that instant. A stretch has its first mark, but not its last.

The formula is monotone in its predicates. So a run that has not ended is settled if the formula holds although they are
all false from now on, or fails although they are all true.
"""

from math import inf

from tacheck.native.signal import check_stop
from tacheck.statistical.runs.kernel.hooks import CLOSE
from tacheck.statistical.runs.kernel.run import BOTH, NEGATION, NEXT, PREDICATE, Part, Run

_ORIGIN, _FOREVER, _UNKNOWN = 0, 1, 2  # the first marks: where the run begins, ends, and is not yet drawn
_AFTER = 1 << 62  # a rank: just after all the moments of an instant


def _mark(run: Run, time: float, rank: int, blur: float) -> int:
    mark = run.marks.extend(1)[0]
    mark.time, mark.rank, mark.blur = time, rank, blur
    return run.marks.count - 1


def _mark_of(run: Run, index: int) -> int:
    moment = run.moments[index]
    return _mark(run, moment.time, moment.rank, CLOSE * moment.time)


def _is_before(run: Run, one: int, other: int) -> bool:
    a, b = run.marks[one], run.marks[other]
    blur = max(a.blur, b.blur)
    return a.time < b.time - blur or (a.time <= b.time + blur and a.rank < b.rank)


def _earlier(run: Run, one: int, other: int) -> int:
    return other if _is_before(run, other, one) else one


def _later(run: Run, one: int, other: int) -> int:
    return other if _is_before(run, one, other) else one


def _add(run: Run, part: Part, start: int, end: int) -> None:
    """A stretch that starts no earlier than the part's last. It is joined to that one if they touch."""
    if not _is_before(run, start, end):
        return
    if part.end > part.start and not _is_before(run, run.stretches[part.end - 1].end, start):
        run.stretches[part.end - 1].end = _later(run, run.stretches[part.end - 1].end, end)
    else:
        stretch = run.stretches.extend(1)[0]
        stretch.start, stretch.end, part.end = start, end, part.end + 1


def _predicate(run: Run, part: Part, count: int, hopeful: bool) -> None:
    start = -1
    for index in range(count):
        check_stop(run.signal)
        holds = (run.moments[index].truths >> part.left) & 1 != 0
        if holds and start < 0:
            start = _mark_of(run, index)
        elif start >= 0 and not holds:
            _add(run, part, start, _mark_of(run, index))
            start = -1
    if start >= 0:
        _add(run, part, start, _UNKNOWN)
    if hopeful:
        _add(run, part, _UNKNOWN, _FOREVER)


def _negation(run: Run, part: Part, inner: Part) -> None:
    start = _ORIGIN
    for index in range(inner.start, inner.end):
        check_stop(run.signal)
        _add(run, part, start, run.stretches[index].start)
        start = run.stretches[index].end
    _add(run, part, start, _FOREVER)


def _both(run: Run, part: Part, left: Part, right: Part) -> None:
    one, other = left.start, right.start
    while one < left.end and other < right.end:
        check_stop(run.signal)
        a, b = run.stretches[one], run.stretches[other]
        start, end, ends_first = _later(run, a.start, b.start), _earlier(run, a.end, b.end), a.end
        _add(run, part, start, end)
        if end == ends_first:
            one += 1
        else:
            other += 1


def _next(run: Run, part: Part, inner: Part, count: int, hopeful: bool) -> None:
    """It holds from one transition to the next if `inner` holds at that next one."""
    since, stretch = _ORIGIN, inner.start
    for index in range(1, count):
        check_stop(run.signal)
        if run.moments[index].is_arrival:
            here = _mark_of(run, index)
            while stretch < inner.end and not _is_before(run, here, run.stretches[stretch].end):
                check_stop(run.signal)
                stretch += 1
            if stretch < inner.end and not _is_before(run, here, run.stretches[stretch].start):
                _add(run, part, since, here)
            since = here
    if hopeful and run.marks[_UNKNOWN].time < inf:
        _add(run, part, since, _FOREVER)


def _add_reaching(run: Run, part: Part, left: int, right: int) -> None:
    """Where in the stretch `left` the window reaches the stretch `right`, before `left` is over or just as it is."""
    first, last = run.stretches[left].start, run.stretches[left].end
    goal_start, goal_end = _later(run, first, run.stretches[right].start), run.stretches[right].end
    has_last = _is_before(run, last, goal_end)
    mark = run.marks[goal_start]
    start = _mark(run, mark.time - part.last, _AFTER if mark.rank == _AFTER else 0, mark.blur)
    end = last if has_last else goal_end
    if part.first > 0.0:
        mark = run.marks[end]
        end = _mark(run, mark.time - part.first, _AFTER if has_last or mark.rank != 0 else 0, mark.blur)
    _add(run, part, _later(run, start, first), end)


def _until(run: Run, part: Part, left: Part, right: Part) -> None:
    """The left side must hold where it is asked, too. So for a window from 0, it is given as `left || right`."""
    one, other = left.start, right.start
    while one < left.end and other < right.end:
        check_stop(run.signal)
        a, b = run.stretches[one], run.stretches[other]
        ends_first = _is_before(run, a.end, b.end)
        is_open = run.marks[a.end].rank == _AFTER  # then no place in the run is the first without the left side
        starts_in_time = _is_before(run, b.start, a.end) or not (is_open or _is_before(run, a.end, b.start))
        if starts_in_time and _is_before(run, a.start, b.end):
            _add_reaching(run, part, one, other)
        if ends_first:
            one += 1
        else:
            other += 1


def _holds(run: Run, count: int, later: float, hopeful: bool) -> bool:
    """Given the first `count` moments, and no other before `later`. After those, each predicate is `hopeful`."""
    run.marks.count, run.stretches.count, last = 0, 0, run.moments[count - 1]
    _mark(run, 0.0, 0, 0.0)
    _mark(run, inf, 0, 0.0)
    if later <= last.time + CLOSE * last.time:
        _mark(run, last.time, last.rank + 1, CLOSE * last.time)
    else:
        _mark(run, later, 0, CLOSE * later if later < inf else 0.0)
    for number in range(run.part_count):
        part = run.parts[number]
        part.start, part.end = run.stretches.count, run.stretches.count
        if part.op == PREDICATE:
            _predicate(run, part, count, hopeful)
        elif part.op == NEGATION:
            _negation(run, part, run.parts[part.left])
        elif part.op == BOTH:
            _both(run, part, run.parts[part.left], run.parts[part.right])
        elif part.op == NEXT:
            _next(run, part, run.parts[part.left], count, hopeful)
        else:
            _until(run, part, run.parts[part.left], run.parts[part.right])
    whole = run.parts[run.part_count - 1]
    return whole.end > whole.start and not _is_before(run, _ORIGIN, run.stretches[whole.start].start)


def _is_settled(run: Run, count: int, later: float, verdict: bool) -> bool:
    return _holds(run, count, later, not verdict) == verdict


def _time_settled(run: Run, later: float, verdict: bool) -> float:
    """When the verdict became certain, but no later than the bound. It is for histograms, so nine digits do."""
    moments = run.moments
    low, high = 0, moments.count + 1  # the fewest moments that settle it by themselves are in (low, high]
    while high - low > 1:
        check_stop(run.signal)
        middle = (low + high) >> 1
        if _is_settled(run, middle, moments[middle - 1].time, verdict):
            high = middle
        else:
            low = middle
    late = min(moments[low].time if low < moments.count else later, run.bound)
    early, precision = moments[low - 1].time if low else late, 1e-9 * late
    probe = late - precision  # as a rule it is a moment or the bound that settles it, and not a delay between them
    while early < probe and late - early > 1.5 * precision:
        check_stop(run.signal)
        if _is_settled(run, low, probe, verdict):
            late = probe
        else:
            early = probe
        probe = 0.5 * (early + late)
    return late


def decide(run: Run, later: float) -> None:
    """End the run if its moments settle the formula, given that the next is at `later` or after."""
    verdict = _is_settled(run, run.moments.count, later, True)
    if verdict or _is_settled(run, run.moments.count, later, False):
        run.measure = _time_settled(run, later, verdict)
        run.value, run.is_over = float(verdict), True


def add_moment(run: Run, is_arrival: bool) -> None:
    """Deciding reads the whole run, so up to the bound it is only tried each time that the run has doubled."""
    time, rank, moments = run.now, 0, run.moments
    if moments.count:
        last = moments[moments.count - 1]
        if not is_arrival and last.truths == run.truths:
            return
        if time <= last.time + CLOSE * time:
            time, rank = last.time, last.rank + 1
    moment = moments.extend(1)[0]
    moment.time, moment.rank, moment.truths, moment.is_arrival = time, rank, run.truths, is_arrival
    if moments.count & (moments.count - 1) == 0 or run.now > run.bound:
        decide(run, time)
