"""The rounds of a run, as the interpreter has them, and many runs one after the other."""

from math import inf

from tacheck.native.jit.memory import Array, Buffer, Halt, Shared, Struct, add_atomically
from tacheck.native.signal import check_stop
from tacheck.statistical.runs.kernel.chance import exponential, pick, uniform
from tacheck.statistical.runs.kernel.flow import BLOCKED, INTERRUPTED, pass_time, set_rates
from tacheck.statistical.runs.kernel.hooks import CLOSE
from tacheck.statistical.runs.kernel.monitor import arrive, begin, count_work
from tacheck.statistical.runs.kernel.run import INVALID, Code, Run, add_code, evaluate, fail, keep_clocks

NORMAL, URGENT, COMMITTED, BRANCHPOINT = 0, 1, 2, 3
INTERNAL, BROADCAST, BINARY = 0, 1, 2


class Edge(Struct):
    guard: int  # the address of its code, or 0 for none; likewise the other code below
    update: int
    weight: int
    target: int
    choices: int
    kind: int
    urgent: bool
    number: int  # in its template
    lowest: int  # the channels that it can be on
    highest: int


class Location(Struct):
    rates: int
    invariant: int
    rate: int
    kind: int
    outputs: Array[Edge]
    output_count: int
    inputs: Array[Edge]
    input_count: int
    lowest: int  # the channels that those can be on
    highest: int
    is_steady: bool  # nothing that a run can change bears on when a process leaves it
    is_passive: bool  # it has no invariant, lets time pass, and can only be left by receiving


class Process(Struct):
    slot: int
    member: int
    locations: Array[Location]
    location: Location
    limit: float  # the longest delay that it allows
    is_held: bool  # by a loose invariant
    rate: float  # in this round, if its exponential starts now; else 0
    is_busy: bool  # its invariant and guards have to be evaluated in each round
    rates: Array[float]  # by location: that rate, if the location is steady and the process has been asked there


class Offer(Struct):
    process: int
    edge: Edge
    choice: int
    channel: int
    share: float  # of a branch, the sum of the weights up to its own


class Runner(Struct):
    """One for each thread."""

    spacing = 16

    run: Run
    initial: Array[int]
    draws: Array[Code]  # each gives a variable its random initial value
    draw_count: int
    processes: Array[Process]
    process_count: int
    has_rates: bool
    before_update: int
    after_update: int

    limit: float  # the longest delay that all allow
    blocker: int  # a process that allows no more
    is_committed: bool
    delay: float
    winner: int
    ties: int
    busy: Array[int]  # the numbers of the processes that are busy
    busy_count: int
    sums: Array[float]  # by process: the sum of the rates up to its own
    picked: Array[int]  # room for a list with an item for each process, and one more
    offers: Buffer[Offer]
    action: Buffer[Offer]  # the sender and the receivers of the last transition
    channel: int  # of that action; or -1
    has_chosen_input: int  # 1 plus the last process that had several ways to receive; or 0

    number: int  # the run in hand is this one, and those up to `end` are to follow
    end: int
    is_under_way: bool
    steps: int  # of all runs


class Job(Struct):
    """Threads write apart in `values` and `ends`, which are read once they have been joined.

    If two lower `end` at once the higher value may stay. Then more runs are made, but none before a failure is missed.
    """

    key: int
    first: int
    next: Shared
    end: Shared  # lowered to a run that fails
    chunk: int
    values: Array[float]
    ends: Array[float]


def _ask(run: Run, address: int, member: int, choice: int) -> int:
    run.first, run.last, run.is_loose = 0.0, inf, False
    return evaluate(run, address, member, choice) if address else 0


def _is_after(run: Run, a: float, b: float) -> bool:
    return a > b + 0.5 * CLOSE * (run.now + b)


def _survey(runner: Runner) -> None:
    """Set the rates, and find how long the invariants let time pass."""
    run = runner.run
    run.watched.count = 0
    if runner.has_rates:
        run.rates.count = 0
        for clock in range(run.clock_count):
            run.reals[run.width + run.clocks[clock]] = 1.0
        for index in range(runner.process_count):
            process = runner.processes[index]
            if process.location.rates:
                add_code(run.rates, process.location.rates, process.member, 0, index)
        set_rates(run)
    # Here and below, a list is made without a branch, which the processor could not predict.
    shortest, blocker, is_committed, count = inf, -1, False, 0
    for index in range(runner.process_count):
        runner.busy[count] = index
        count += runner.processes[index].is_busy
    runner.busy_count = count
    for position in range(count):
        index = runner.busy[position]
        process = runner.processes[index]
        location, limit = process.location, inf
        process.is_held = False
        if location.invariant:
            if _ask(run, location.invariant, process.member, 0) < 0 or run.first > 0.0:
                fail(run, INVALID)
            limit = run.last
            if run.is_loose:
                process.is_held = True
                add_code(run.watched, location.invariant, process.member, 0, index)
        if location.kind != NORMAL:
            limit = 0.0
            is_committed |= location.kind == COMMITTED
        process.limit = limit
        if limit < shortest:
            shortest, blocker = limit, index
    runner.limit, runner.blocker, runner.is_committed = shortest, blocker, is_committed


def _meeting(runner: Runner, sender: int, urgent: bool, channel: int, first: float, last: float) -> float:
    """The first delay in a binary sender's window at which it may have a receiver."""
    run, earliest = runner.run, inf
    for index in range(runner.process_count):
        process = runner.processes[index]
        for number in range(process.location.input_count):
            edge = process.location.inputs[number]
            if index == sender or not edge.lowest <= channel <= edge.highest:
                continue
            for choice in range(edge.choices):
                check_stop(run.signal)
                heard = _ask(run, edge.guard, process.member, choice)
                if run.is_loose and urgent:
                    add_code(run.watched, edge.guard, process.member, choice, -1)
                start = max(first, run.first)
                may_hear = heard == channel or (heard < 0 and run.is_loose and not urgent)
                if may_hear and not _is_after(run, start, min(last, run.last)):
                    earliest = min(earliest, start)
    return earliest


def _enter(runner: Runner, process: int, delay: float) -> None:
    run = runner.run
    if _is_after(run, delay, runner.delay):
        return
    runner.ties = 1 if _is_after(run, runner.delay, delay) else runner.ties + 1
    runner.delay = min(runner.delay, delay)
    if pick(run, runner.ties) == 0:
        runner.winner = process


def _race_together(runner: Runner) -> None:
    """The processes whose exponential starts now draw one delay."""
    run, racers, last, total = runner.run, 0, 0, 0.0
    for index in range(runner.process_count):
        rate = runner.processes[index].rate
        total += rate
        runner.sums[index], racers, last = total, racers + (rate > 0.0), index if rate > 0.0 else last
    if not racers:
        return
    delay = exponential(run) / total
    if delay < runner.delay:
        mark, winner = uniform(run) * total if racers > 1 else 0.0, 0
        for index in range(runner.process_count):
            winner += runner.sums[index] <= mark
        runner.delay, runner.winner = delay, min(winner, last)


def _race(runner: Runner) -> None:
    """Each process draws a delay."""
    run, lacking = runner.run, inf
    runner.delay, runner.winner, runner.ties = inf, -1, 0
    for position in range(runner.busy_count):
        index = runner.busy[position]
        process = runner.processes[index]
        location, limit, first, delay, is_firm = process.location, process.limit, inf, inf, False
        process.rate = 0.0
        for number in range(location.output_count):
            edge = location.outputs[number]
            for choice in range(edge.choices):
                if choice:
                    check_stop(run.signal)
                channel = _ask(run, edge.guard, process.member, choice)
                start, last, is_loose = run.first, min(run.last, limit), run.is_loose
                if is_loose and edge.urgent:
                    add_code(run.watched, edge.guard, process.member, choice, -1)
                if channel < 0 and (edge.urgent or not is_loose):
                    continue
                if edge.kind == BINARY and channel >= 0:
                    start = _meeting(runner, index, edge.urgent, channel, start, last)
                if start == inf or _is_after(run, start, last):
                    continue
                if edge.urgent:
                    delay = min(delay, start)
                else:
                    first, is_firm = min(first, start), is_firm or not is_loose
        if first < delay:
            if limit < inf:
                delay = min(delay, first + uniform(run) * (limit - first) if first < limit else limit)
            elif location.rate:
                evaluate(run, location.rate, process.member, 0)
                if not 0.0 <= run.result < inf:
                    fail(run, INVALID)
                if run.result > 0.0 and first > 0.0:
                    delay = min(delay, first + exponential(run) / run.result)
                elif run.result > 0.0:
                    process.rate = run.result
                    if location.is_steady:
                        process.rates[run.cells[process.slot]] = run.result
            elif is_firm or not process.is_held:
                lacking = min(lacking, first)
        if delay < inf:
            _enter(runner, index, delay)
    if runner.delay > 0.0 and runner.limit > 0.0:
        _race_together(runner)
    if _is_after(run, runner.delay, runner.limit):
        runner.winner = -1
    runner.delay = min(runner.delay, runner.limit)
    if lacking < min(runner.delay, run.horizon - run.now):
        fail(run, INVALID)


def _offer(offers: Buffer[Offer], process: int, edge: Edge, choice: int, channel: int) -> None:
    offer = offers.extend(1)[0]
    offer.process, offer.edge, offer.choice, offer.channel = process, edge, choice, channel


def _add_inputs(runner: Runner, index: int, channel: int) -> None:
    run, process = runner.run, runner.processes[index]
    for number in range(process.location.input_count):
        edge = process.location.inputs[number]
        if edge.lowest <= channel <= edge.highest:
            for choice in range(edge.choices):
                if choice:
                    check_stop(run.signal)
                if _ask(run, edge.guard, process.member, choice) == channel and run.first == 0.0:
                    _offer(runner.offers, index, edge, choice, channel)


def _add_receivers(runner: Runner, sender: int, channel: int, only_committed: bool) -> None:
    for index in range(runner.process_count):
        if index != sender and (not only_committed or runner.processes[index].location.kind == COMMITTED):
            _add_inputs(runner, index, channel)


def _needs_committed(runner: Runner, index: int) -> bool:
    return runner.is_committed and runner.processes[index].location.kind != COMMITTED


def _add_outputs(runner: Runner, index: int) -> bool:
    """Those that the process can take now. Gives whether there are any."""
    run, process, offers = runner.run, runner.processes[index], runner.offers
    before, needs_committed = offers.count, _needs_committed(runner, index)
    for number in range(process.location.output_count):
        edge = process.location.outputs[number]
        for choice in range(0 if needs_committed and edge.kind == INTERNAL else edge.choices):
            check_stop(run.signal)
            channel = _ask(run, edge.guard, process.member, choice)
            if channel < 0 or run.first > 0.0:
                continue
            if edge.kind == BINARY or needs_committed:
                count = offers.count
                _add_receivers(runner, index, channel, needs_committed)
                if offers.count == count:
                    continue
                offers.count = count
            _offer(offers, index, edge, choice, channel)
    return offers.count > before


def _take_one(runner: Runner, start: int, end: int) -> None:
    offer = runner.offers[start + pick(runner.run, end - start)]
    _offer(runner.action, offer.process, offer.edge, offer.choice, offer.channel)


def _choose_of(runner: Runner, index: int) -> bool:
    runner.offers.count = 0
    if index < 0 or not _add_outputs(runner, index):
        return False
    _take_one(runner, 0, runner.offers.count)
    return True


def _choose_among(runner: Runner, committed: bool) -> bool:
    """Of the processes that are committed, or of those that are not."""
    count, runner.offers.count = 0, 0
    for index in range(runner.process_count):
        start = runner.offers.count
        if (runner.processes[index].location.kind == COMMITTED) == committed and _add_outputs(runner, index):
            runner.picked[count] = start
            count += 1
    if count:
        runner.picked[count] = runner.offers.count
        chosen = pick(runner.run, count)
        _take_one(runner, runner.picked[chosen], runner.picked[chosen + 1])
    return count > 0


def _broadcast(runner: Runner, sender: int, channel: int) -> None:
    runner.channel, count = channel, 0
    for index in range(runner.process_count):
        location = runner.processes[index].location
        runner.picked[count] = index
        count += (location.lowest <= channel) & (channel <= location.highest) & (index != sender)
    for position in range(count):
        index, runner.offers.count = runner.picked[position], 0
        _add_inputs(runner, index, channel)
        if runner.offers.count > 1:
            runner.has_chosen_input = max(runner.has_chosen_input, index + 1)
        if runner.offers.count:
            _take_one(runner, 0, runner.offers.count)


def _choose_receivers(runner: Runner) -> None:
    sender, kind, channel = runner.action[0].process, runner.action[0].edge.kind, runner.action[0].channel
    runner.channel = -1 if kind == INTERNAL else channel
    if kind == BINARY:
        runner.offers.count = 0
        _add_receivers(runner, sender, channel, _needs_committed(runner, sender))
        if not runner.offers.count:  # its guard draws at random
            fail(runner.run, INVALID)
        _take_one(runner, 0, runner.offers.count)
    elif kind == BROADCAST:
        _broadcast(runner, sender, channel)


def _put(run: Run, process: Process, place: int) -> None:
    run.cells[process.slot], process.location, process.rate = place, process.locations[place], process.rates[place]
    process.is_busy = (process.rate == 0.0) & (not process.location.is_passive)


def _follow(run: Run, process: Process, edge: Edge, choice: int) -> None:
    if edge.update:
        evaluate(run, edge.update, process.member, choice)
    _put(run, process, edge.target)


def _branch(runner: Runner, index: int) -> None:
    run, offers, process = runner.run, runner.offers, runner.processes[index]
    while process.location.kind == BRANCHPOINT:
        count_work(run)
        total, offers.count = 0.0, 0
        for number in range(process.location.output_count):
            edge = process.location.outputs[number]
            for choice in range(edge.choices):
                check_stop(run.signal)
                channel = _ask(run, edge.guard, process.member, choice)
                if channel < 0 or run.first > 0.0:
                    continue
                run.result = 1.0
                _ask(run, edge.weight, process.member, choice)
                if not 0.0 <= run.result < inf:
                    fail(run, INVALID)
                if run.result > 0.0:
                    total += run.result
                    _offer(offers, index, edge, choice, channel)
                    offers[offers.count - 1].share = total
        if not offers.count:
            fail(run, INVALID)
        mark, chosen = uniform(run) * total, 0
        while chosen < offers.count - 1 and offers[chosen].share <= mark:
            chosen += 1
        edge, choice = offers[chosen].edge, offers[chosen].choice
        if edge.kind == BROADCAST:
            _broadcast(runner, index, offers[chosen].channel)
        _follow(run, process, edge, choice)


def _round(runner: Runner) -> None:
    run = runner.run
    runner.action.count = 0
    if not run.rounds:
        for index in range(runner.process_count):
            _branch(runner, index)
    count_work(run)
    _survey(runner)
    if not run.is_seen:
        arrive(run)
        if run.is_over:
            return
    if runner.is_committed:
        if not (_choose_among(runner, True) or _choose_among(runner, False)):
            fail(run, INVALID)
    else:
        _race(runner)
        is_forced = runner.limit < inf and not _is_after(run, runner.limit, runner.delay)
        if runner.delay > 0.0:
            outcome = pass_time(run, runner.delay)
            if outcome == INTERRUPTED:
                return
            if outcome == BLOCKED:
                runner.winner, runner.blocker, is_forced = -1, run.blocker, True
        if not _choose_of(runner, runner.winner):
            if not is_forced:
                return
            if not (_choose_of(runner, runner.blocker) or _choose_among(runner, False)):
                fail(run, INVALID)
    _choose_receivers(runner)
    if run.is_traced:
        keep_clocks(run)
    if runner.before_update:
        evaluate(run, runner.before_update, 0, 0)
    for offer in runner.action:  # which a branch can add to
        process = runner.processes[offer.process]
        _follow(run, process, offer.edge, offer.choice)
        if process.location.kind == BRANCHPOINT:
            _branch(runner, offer.process)
    if runner.after_update:
        evaluate(run, runner.after_update, 0, 0)
    run.steps += 1
    run.is_seen = False


def start(runner: Runner, key: int, number: int) -> None:
    run = runner.run
    begin(run, key, number)
    for slot in range(run.width):
        run.cells[slot] = runner.initial[slot]
    for index in range(runner.process_count):
        process = runner.processes[index]
        _put(run, process, run.cells[process.slot])
    for index in range(runner.draw_count):
        evaluate(run, runner.draws[index].entry, runner.draws[index].member, 0)


def play(runner: Runner, rounds: int, steps: int) -> None:
    """Go on until the run is over, or has had that many rounds or steps in all."""
    run = runner.run
    if run.fault:  # it could not start
        raise Halt
    while not run.is_over and run.rounds < rounds and run.steps < steps:
        _round(runner)
        run.rounds += 1


def sample(runner: Runner, job: Job, rounds: int) -> bool:
    """Make the job's runs for about that many rounds. Gives whether there is more for this runner to do."""
    run = runner.run
    while rounds > 0:
        if runner.number >= runner.end:
            runner.number = add_atomically(job.next, job.chunk)
            runner.end = runner.number + job.chunk
        if runner.number >= job.end:
            return False
        before = run.rounds if runner.is_under_way else 0
        try:
            if not runner.is_under_way:
                start(runner, job.key, runner.number)
            play(runner, before + rounds, 1 << 62)
        except Halt:
            job.end = min(job.end, runner.number)
            return False
        rounds -= run.rounds - before
        runner.is_under_way = not run.is_over
        if run.is_over:
            job.values[runner.number - job.first], job.ends[runner.number - job.first] = run.value, run.measure
            runner.number, runner.steps = runner.number + 1, runner.steps + run.steps
    return True
