"""Lets time pass, and stops wherever the query or a watched condition can change.

What changes evenly is solved exactly. Clocks whose rates read clocks follow Dormand and Prince's Runge-Kutta pair of
orders 5 and 4. A step is also short enough for each gap to be nearly straight, and is bisected if a sign changes in it.
"""

from math import inf, nan, pow, sqrt

from tacheck.native.jit.memory import Halt
from tacheck.native.signal import check_stop
from tacheck.statistical.runs.kernel.hooks import CLOSE
from tacheck.statistical.runs.kernel.mitl import add_moment, decide
from tacheck.statistical.runs.kernel.monitor import FIRST_STRIDE, count_work, look, observe
from tacheck.statistical.runs.kernel.run import CLOCK, ENDLESS, MITL, RUNAWAY, Run, evaluate, fail, keep_clocks

ARRIVED, INTERRUPTED, BLOCKED = 0, 1, 2

STAGES = 7
# A row for each stage, with its time last; and then the weights of the error.
TABLEAU = (
    (0, 0, 0, 0, 0, 0, 0),
    (1 / 5, 0, 0, 0, 0, 0, 1 / 5),
    (3 / 40, 9 / 40, 0, 0, 0, 0, 3 / 10),
    (44 / 45, -56 / 15, 32 / 9, 0, 0, 0, 4 / 5),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0, 8 / 9),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0, 1),
    (35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84, 1),
    (71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40),
)
_RELATIVE, _ABSOLUTE = 1e-9, 1e-12  # the error that one step may make
_WIDEST_BAND = 1e-9  # of gaps that may count as 0
_MOST_STOPS = 256  # in one delay. Then all draw again, which changes no probability, and a round is soon over
_NEVER = 1e200  # a time at which to stop waiting for a comparison to change
_CAUTION = 256.0  # how many times shorter a step gets when there is a new gap to watch
# A guard that changes again within this share of the time so far, that many times in a row, is Zeno behaviour.
_AT_ONCE, _MOST_HURRIES = 1e-9, 50
_LAPSE, _MOST_LAPSES = 1e-5, 4  # the share of the time for which it is then skipped, and how often in a run


def set_rates(run: Run) -> None:
    """A model's code fails if it finds that a clock has another rate already."""
    for clock in range(run.clock_count):
        run.reals[2 * run.width + run.clocks[clock]] = nan
    for code in run.rates:
        evaluate(run, code.entry, code.member, 0)


def _keep_stage(run: Run, stage: int) -> None:
    for index in range(run.ode_count):
        run.stages[STAGES * index + stage] = run.reals[2 * run.width + run.clocks[run.odes[index]]]


def _anchor(run: Run, elapsed: float) -> None:
    """The present state is the one that the next step starts from."""
    run.elapsed = elapsed
    for index in range(run.ode_count):
        run.origins[run.odes[index]] = run.reals[run.clocks[run.odes[index]]]
    _keep_stage(run, 0)


def _place_evenly(run: Run, elapsed: float) -> None:
    run.now = run.began + elapsed
    for clock in range(run.clock_count):
        slot = run.clocks[clock]
        slope = run.reals[run.width + slot]
        if slope == slope:
            run.reals[slot] = run.origins[clock] + slope * elapsed


def _combined(run: Run, index: int, row: int, count: int) -> float:
    total = 0.0
    for stage in range(count):
        total += run.tableau[STAGES * row + stage] * run.stages[STAGES * index + stage]
    return total


def _shortest(run: Run) -> float:
    return CLOSE * (run.began + run.elapsed) + 1e-30


def _has_overflowed(run: Run) -> bool:
    finite = 0
    for index in range(run.ode_count):
        finite += abs(run.reals[run.clocks[run.odes[index]]]) < inf
    return finite < run.ode_count


def _place(run: Run, elapsed: float) -> float:
    """Make the state that after this much of the delay. Gives the error, as a share of what it may be."""
    step, error = elapsed - run.elapsed, 0.0
    if not run.ode_count:
        _place_evenly(run, elapsed)
        return error
    try:
        for stage in range(1, STAGES):
            share = run.tableau[STAGES * stage + STAGES - 1]
            _place_evenly(run, elapsed if share == 1.0 else run.elapsed + share * step)
            for index in range(run.ode_count):
                clock = run.odes[index]
                run.reals[run.clocks[clock]] = run.origins[clock] + step * _combined(run, index, stage, stage)
            set_rates(run)
            _keep_stage(run, stage)
    except Halt:  # a long step can overshoot to where a rate has no value
        check_stop(run.signal)
        if step <= _shortest(run):
            if _has_overflowed(run):
                run.fault = RUNAWAY
            raise Halt  # noqa: B904
        run.fault = 0
        return inf
    for index in range(run.ode_count):
        clock = run.odes[index]
        size = max(abs(run.origins[clock]), abs(run.reals[run.clocks[clock]]))
        share = abs(step * _combined(run, index, STAGES, STAGES)) / (_ABSOLUTE + _RELATIVE * size)
        error = max(error, share) if share == share else inf
    if step > _shortest(run):
        return error
    if error == inf:
        fail(run, RUNAWAY)
    return 0.0


def _bend(run: Run) -> float:
    """How far the gaps were from straight in the step, as a share of how far they may be."""
    worst = 0.0
    for index in range(run.gap_count):
        gap = run.gaps[index]
        a, b, c = gap.at_start, gap.halfway, gap.value
        if gap.item >= 0:
            allowed = run.precision * max(run.items[gap.item].peak, abs(a), abs(c)) + _ABSOLUTE
        else:
            allowed = 0.05 * min(abs(a), abs(b), abs(c)) + 0.01 * abs(c - a) + run.band + _ABSOLUTE
        worst = max(worst, abs(b - 0.5 * a - 0.5 * c) / allowed)
    return worst


def _locate(run: Run, low: float, high: float, signature: int, zeros: int) -> float:
    """Go to where the signature changes; or to just before, if an invariant does not hold there."""
    for _ in range(100):
        if high - low <= 4e-16 * (run.began + high):
            break
        middle = 0.5 * (low + high)
        _place(run, middle)
        look(run)
        if run.signature == signature:
            low = middle
        else:
            high = middle
    run.work += 30
    if run.item_count:  # which may jump here
        _place(run, low)
        look(run)
        observe(run)
    _place(run, high)
    look(run)
    if run.zeros == zeros and run.band < run.nearest < _WIDEST_BAND:  # a gap has jumped over 0, which `==` must see
        run.band = 1.5 * run.nearest
        look(run)
    blocker = run.blocker
    if blocker < 0:
        return high
    _place(run, low)
    look(run)
    run.blocker = blocker
    return low


def _stride(run: Run, target: float) -> float:
    """One step towards the target. Gives where it ends; that state has been looked at."""
    start, signature, zeros, count = run.elapsed, run.signature, run.zeros, run.gap_count
    for index in range(run.gap_count):
        run.gaps[index].at_start = run.gaps[index].value
    if count > run.gaps_before:  # a new one may swing too fast for three points to show it
        run.stride = min(run.stride, max(run.stride / _CAUTION, FIRST_STRIDE))
    run.gaps_before = count
    while True:
        check_stop(run.signal)
        step = max(run.stride, 0.5 * _shortest(run))
        end = min(start + step, target)
        middle, error, bend = 0.5 * (start + end), 0.0, 0.0
        if count:
            error = _place(run, middle)
            if error <= 1.0:
                look(run)
                if run.signature != signature:
                    return _locate(run, start, middle, signature, zeros)
                for index in range(run.gap_count):
                    run.gaps[index].halfway = run.gaps[index].value
        if error <= 1.0:
            error = _place(run, end)
        if error <= 1.0:
            look(run)
            if count and run.signature != signature:
                return _locate(run, middle, end, signature, zeros)
            bend = _bend(run) if count and end - start > _shortest(run) else 0.0
        factor = max(0.9 / max(pow(error, 0.2), sqrt(bend), 0.45), 0.2)
        if error <= 1.0 and bend <= 1.0:
            run.stride = step * factor if end < target else step
            return end
        run.stride = (end - start) * factor


def _follow(run: Run, delay: float) -> int:
    run.began, run.ode_count = run.now, 0
    keep_clocks(run)
    for clock in range(run.clock_count):
        slope = run.reals[run.width + run.clocks[clock]]
        if slope != slope:
            run.odes[run.ode_count] = clock
            run.ode_count += 1
    _anchor(run, 0.0)
    look(run)
    alarm = run.alarm
    for _ in range(_MOST_STOPS):
        count_work(run)
        target = min(delay, run.elapsed + run.turns_at)
        if target == inf and (run.now > _NEVER or not _can_turn(run)):
            return ARRIVED
        if run.ode_count or run.gap_count:
            target = _stride(run, target)
        else:
            _place_evenly(run, target)
            look(run)
        _anchor(run, target)
        observe(run)
        if run.aim == MITL and run.is_timed:
            add_moment(run, False)
        if run.alarm != alarm:
            run.hurries = run.hurries + 1 if run.now - run.alarmed_at <= _AT_ONCE * run.now else 0
            run.alarmed_at = run.now
        if run.is_over or run.alarm != alarm:
            return INTERRUPTED
        if run.blocker >= 0:
            return BLOCKED
        if target >= delay:
            return ARRIVED
    return INTERRUPTED


def _can_turn(run: Run) -> bool:
    comparisons = 0
    for index in range(run.gap_count):
        comparisons += run.gaps[index].item < 0
    return comparisons > 0


def _has_odes(run: Run) -> bool:
    for clock in range(run.clock_count):
        slope = run.reals[run.width + run.clocks[clock]]
        if slope != slope:
            return True
    return False


def _lapses(run: Run) -> bool:
    """Whether to take no notice of the guards for a moment, because they hold again and again at once.

    So a ball whose bounces have died down gets past `height == 0`, as it does in UPPAAL. The run fails if that
    changes its outcome.
    """
    if run.hurries < _MOST_HURRIES or run.lapses == _MOST_LAPSES:
        return False
    for code in run.watched:
        if code.process >= 0:
            return False
    run.watched.count, run.hurries, run.lapses, run.has_ever_lapsed = 0, 0, run.lapses + 1, True
    return True


def pass_time(run: Run, delay: float) -> int:
    """The delay may be infinite. The bound cuts it short, and then the run is INTERRUPTED, and as a rule over."""
    room = max(run.horizon - run.now, 0.0)
    if run.hurries and min(delay, room) > _LAPSE * run.now and _lapses(run):
        _follow(run, _LAPSE * run.now)
        return INTERRUPTED
    is_cut = delay > room + CLOSE * (run.now + room)
    delay = room if is_cut else delay
    if run.is_timed or run.watched.count or (run.rates.count and _has_odes(run)):
        outcome = _follow(run, delay) if delay > 0.0 else ARRIVED
        if outcome != ARRIVED:
            return outcome
    elif delay < inf:
        run.now += delay
        reals, width = run.reals, run.width
        for clock in range(run.clock_count):
            slot = run.clocks[clock]
            reals[slot] += reals[width + slot] * delay
        if run.is_recording:
            observe(run)
    if not is_cut and delay < inf:
        return ARRIVED
    if run.aim == MITL:
        decide(run, run.now if is_cut else inf)
        run.horizon = inf
    elif run.bound_kind == CLOCK:
        fail(run, ENDLESS)
    else:
        if is_cut:
            run.now = run.horizon
            observe(run)
        run.is_over = True
    return INTERRUPTED
