"""How a run is drawn, written to be read. docs/stochastic.md says the same in words.

The machine code must make the very same run from the same random numbers. It only knows that a run fails, not why.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from math import inf, isnan, nan
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

from tacheck.base.errors import RunError
from tacheck.model import code as c
from tacheck.model.interpreter.reals import RealEvaluator
from tacheck.model.interpreter.semantics import enter, location, moves
from tacheck.model.network import Action, Location, Move, Process, Slot
from tacheck.model.reals import DISTRIBUTIONS, Operation
from tacheck.model.types import is_real
from tacheck.native.budget import Budget
from tacheck.native.jit.memory import FLOAT, HALTED, Buffer, Halt, Pointer, Scalar, Struct, layout
from tacheck.statistical.runs.experiment import is_binary
from tacheck.statistical.runs.kernel import hooks
from tacheck.statistical.runs.kernel.chance import draw, exponential, pick, uniform
from tacheck.statistical.runs.kernel.flow import BLOCKED, INTERRUPTED, pass_time, set_rates
from tacheck.statistical.runs.kernel.monitor import arrive, begin, count_work
from tacheck.statistical.runs.kernel.run import INVALID, Run, add_code, keep_clocks
from tacheck.statistical.runs.subject import Subject
from tacheck.statistical.runs.timing import Flow, Hook, Slope, channels_of

T = TypeVar("T")


class _Buffer:
    """Stands for the kernel's Buffer, and holds plain objects."""

    def __init__(self, struct: type[Struct]):
        self._struct, self._items, self.count = struct, list[Any](), 0

    def extend(self, count: int) -> list[Any]:
        self._items[self.count :] = added = _Objects.structs(self._struct, count)
        self.count += count
        return added

    def __getitem__(self, index: int) -> Any:
        return self._items[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items[: self.count])


class _Objects:
    """Stands for an Arena, and makes plain objects and lists."""

    @staticmethod
    def numbers(values: Iterable[Any], _: type = int) -> list[Any]:
        return list(values)

    @staticmethod
    def zeros(count: int, type_: type = int) -> list[Any]:
        return [type_()] * count

    @staticmethod
    def structs(struct: type[Struct], count: int) -> list[Any]:
        return [_Objects.new(struct) for _ in range(count)]

    @staticmethod
    def new(struct: type[Struct], **given: object) -> Any:
        for name, (_, kind) in layout(struct).fields.items():
            is_buffer = isinstance(kind, Pointer) and kind.form is Buffer
            given.setdefault(name, _Buffer(kind.item.form) if is_buffer else 0.0 if kind is FLOAT else 0)  # type: ignore[union-attr]
        return SimpleNamespace(**given)


def _copy_numbers(source: Struct, target: object) -> None:
    for name, (_, kind) in layout(type(source)).fields.items():
        if isinstance(kind, Scalar):
            setattr(target, name, getattr(source, name))


class _Evaluator(RealEvaluator):
    run: Run
    slots: Sequence[Slot]
    place_name: str  # of the location whose invariant is setting rates
    setters: dict[int, str]  # by the slot of a clock: what has given it its rate

    def draw(self, e: Operation, arguments: list[float]) -> float:
        a, b, third = [*arguments, 0.0, 0.0][:3]
        try:
            drawn = draw(self.run, list(DISTRIBUTIONS).index(e.name), a, b, third)
        except OverflowError:
            return inf
        if isnan(drawn) and not e.may_be_nan:
            raise RunError(f"{e.name} cannot have the parameters {', '.join(map(repr, arguments))}", e.span)
        return drawn

    def value(self, e: Any) -> Any:
        run = self.run
        if type(e) is Hook:
            result = getattr(hooks, e.name)(run, e.number, *[float(self.value(part)) for part in e.operands])
            return result if is_real(e.type) else int(result)
        if type(e) is Slope:
            return run.reals[run.width + self.place(e.clock)[1]]
        if type(e) is Flow:
            self._set_rate(e)
            return 1
        return super().value(e)

    def _set_rate(self, e: Flow) -> None:
        reals, width = self.run.reals, self.run.width
        slot, rate = self.place(e.clock)[1], float(self.value(e.value))
        before, setter = reals[2 * width + slot], f"{e.span.text} in {self.place_name} (line {e.span.line})"
        if not isnan(before) and before != rate:
            both = f"{before!r} by {self.setters[slot]}, and {rate!r} by {setter}"
            hint = "let one invariant set it, from a variable if the rate depends on both"
            raise RunError(f"the clock {self.slots[slot].name} is given two rates: {both}", e.span, hint=hint)
        if e.is_curved or isnan(before):
            reals[width + slot] = nan if e.is_curved else rate
        reals[2 * width + slot], self.setters[slot] = rate, setter


class Answer(NamedTuple):
    """What a guard or an invariant says. `channel` is negative if it does not hold, but for its window."""

    channel: int
    first: float
    last: float
    is_loose: bool

    @property
    def holds_now(self) -> bool:
        return self.channel >= 0 and self.first == 0


class Stay(NamedTuple):
    limit: float  # the longest delay that a process allows
    is_held: bool  # by a loose invariant


class Interpreter:
    """After a run has failed, `error` says why, unless the cause is a `fault` other than INVALID."""

    def __init__(self, subject: Subject, budget: Budget):
        self._subject, self._budget, self._timing = subject, budget, subject.timing
        network, self._processes = subject.network, subject.network.processes
        self.run = subject.new_run(_Objects, budget)
        self._cells: list[Any] = self.run.cells  # type: ignore[assignment]
        self._evaluator = _Evaluator(network.constants, self._cells, None, budget.check_time, network.overflows.note)
        self._evaluator.run, self.run.look = self.run, self._as_code(self._look)
        self._evaluator.slots, self._evaluator.setters = network.slots, {}
        self.error: RunError | None = None
        self._action: list[Move] = []
        self._channel: int | None = None

    def start(self, key: int, number: int) -> None:
        begin(self.run, key, number)
        self._cells[: self.run.width], self.error = self._subject.initial, None
        for process, variable, value in self._subject.drawn:
            self._evaluator.addresses = process.addresses if process else {}
            try:
                cells = self._evaluator.converted(value, variable.type, value.span, variable.name)
            except RunError as error:
                self.error, self.run.fault = error, INVALID
                return
            slot = self._evaluator.place(c.Read(value.span, variable.type, variable))[1]
            self._cells[slot : slot + len(cells)] = cells

    def take_over(self, other: Run, cells: Sequence[Any]) -> None:
        """Go on with a run of the machine code, between two rounds."""
        run, look = self.run, self.run.look
        _copy_numbers(other, run)
        run.look, run.is_recording, run.fault, run.moments.count = look, False, 0, 0
        self._cells[: run.width] = cells
        for index in range(run.item_count + 1):
            _copy_numbers(other.items[index], run.items[index])
        for index in range(other.moments.count):
            _copy_numbers(other.moments[index], run.moments.extend(1)[0])

    def play(self, rounds: int = 1 << 62, steps: int = 1 << 62) -> bool:
        run = self.run
        if run.fault:
            return False
        try:
            while not run.is_over and run.rounds < rounds and run.steps < steps:
                self._round()
                run.rounds += 1
        except RunError as error:
            self.error = error
        except Halt:
            self._budget.check()
        else:
            return True
        return False

    def cells(self) -> list[Any]:
        return self._cells[: self.run.width]

    def taken(self) -> tuple[Action, int | None]:
        return tuple(self._action), self._channel

    # The model's expressions

    def _as_code(self, function: Callable[[], int]) -> Any:
        """For the kernel to call, in the place of machine code."""

        def code(*_: object) -> int:
            try:
                return function()
            except RunError as error:
                self.error = error
                return HALTED

        return code

    def _look(self) -> int:
        for report in self._subject.look.reports:
            self._evaluator.value(report)
        return sum(bit for bit, predicate in self._subject.look.predicates if self._evaluator.value(predicate))

    def _value(self, who: Process | Move, e: c.Expr) -> Any:
        if isinstance(who, Move):
            enter(self._evaluator, who)
        else:
            self._evaluator.addresses = who.addresses
        return self._evaluator.value(e)

    def _ask(self, who: Process | Move) -> Answer:
        """A process's invariant, or a move's guard."""
        run, channel = self.run, who.edge.channel if isinstance(who, Move) else None
        e = self._timing.guard(who.edge.guard if isinstance(who, Move) else self._at(who).invariant)
        run.first, run.last, run.is_loose = 0.0, inf, False
        result = -1 if e and not self._value(who, e) else self._value(who, channel) if channel else 0
        return Answer(result, run.first, run.last, run.is_loose)

    def _watch(self, who: Process | Move) -> None:
        process = -1 if isinstance(who, Move) else self._processes.index(who)
        add_code(self.run.watched, self._as_code(lambda: self._ask(who).channel), 0, 0, process)

    def _amount(self, who: Process | Move, e: c.Expr, what: str) -> float:
        amount: float = self._value(who, e)
        if not 0 <= amount < inf:
            raise RunError(f"the {what} {e.span.text} is {amount:g}, but must be finite and not negative", e.span)
        return amount

    def _at(self, process: Process) -> Location:
        return location(process, self._cells)

    def _name(self, process: Process) -> str:
        return f"{process.name}.{self._at(process).name}"

    def _outputs(self, process: Process) -> Iterator[Move]:
        return (move for move in moves(process, self._cells) if not move.edge.receives)

    def _inputs(self, processes: Iterable[Process], channel: int) -> Iterator[Move]:
        for process in processes:
            yield from (m for m in moves(process, self._cells) if m.edge.receives and channel in channels_of(m.edge))

    def _any_of(self, options: Sequence[T]) -> T:
        return options[pick(self.run, len(options))]

    def _is_after(self, a: float, b: float) -> bool:
        return a > b + 0.5 * hooks.CLOSE * (self.run.now + b)

    # One round

    def _round(self) -> None:
        run = self.run
        for process in () if run.rounds else self._processes:
            self._branch(process)
        count_work(run)
        self._set_rates()
        run.watched.count = 0
        stays = {process: self._stay(process) for process in self._processes}
        if not run.is_seen:
            arrive(run)
        if run.is_over:
            return
        if committed := [process for process in self._processes if self._at(process).committed]:
            others = [process for process in self._processes if process not in committed]
            output = self._choose(committed) or self._choose(others, committed)
            if not output:
                raise self._time_lock(committed[0])
        elif not (output := self._wait(stays)):
            return
        before = self.cells()
        keep_clocks(run)
        try:
            self._perform(*output, committed)
        except RunError:
            self._cells[: run.width] = before
            raise
        run.steps += 1
        run.is_seen = False

    def _set_rates(self) -> None:
        run = self.run
        run.rates.count = 0
        for slot in self._subject.clocks:
            run.reals[run.width + slot] = 1.0
        for process in self._processes:
            if e := self._timing.rates(self._at(process).invariant):
                add_code(run.rates, self._as_code(partial(self._give_rates, process, e)), 0, 0, 0)
        set_rates(run)

    def _give_rates(self, process: Process, e: c.Expr) -> Any:
        self._evaluator.place_name = self._name(process)
        return self._value(process, e)

    def _stay(self, process: Process) -> Stay:
        place, answer = self._at(process), self._ask(process)
        if place.invariant and not answer.holds_now:
            how = "the last transition" if self.run.steps else "the initial state"
            message = f"{how} breaks the invariant {place.invariant.span.text} of {self._name(process)}"
            hint = "a random run cannot take a transition back, so give its edge a guard" if self.run.steps else None
            raise RunError(message, place.invariant.span, hint=hint)
        if answer.is_loose:
            self._watch(process)
        return Stay(0.0 if place.urgent or place.committed else answer.last, answer.is_loose)

    def _blocker(self, stays: Mapping[Process, Stay]) -> tuple[Process, float]:
        return min(((process, stay.limit) for process, stay in stays.items()), key=lambda pair: pair[1])

    def _wait(self, stays: Mapping[Process, Stay]) -> tuple[Move, int] | None:
        """Let time pass until some process moves. None if all are to draw again, or the run is over."""
        blocker, limit = self._blocker(stays)
        winner, delay = self._race(stays, limit)
        is_forced = limit < inf and not self._is_after(limit, delay)
        if delay > 0:
            outcome = pass_time(self.run, delay)
            if outcome == INTERRUPTED:
                return None
            if outcome == BLOCKED:
                winner, blocker, is_forced = None, self._processes[self.run.blocker], True
        output = self._choose([winner] if winner else [])
        if is_forced and not (output := output or self._choose([blocker]) or self._choose(self._processes)):
            raise self._time_lock(blocker)
        return output

    def _time_lock(self, blocker: Process) -> RunError:
        place = self._at(blocker)
        cause = f"{self._name(blocker)} is {'committed' if place.committed else 'urgent'}"
        if invariant := None if place.urgent or place.committed else place.invariant:
            cause = f"the invariant {invariant.span.text} of {self._name(blocker)} lets no more time pass"
        return RunError(
            f"time-lock at time {self.run.now:.6g}: {cause}, and no edge can be taken", (invariant or place).span
        )

    def _race(self, stays: Mapping[Process, Stay], limit: float) -> tuple[Process | None, float]:
        """The least of exponential delays is exponential, so those that start now are drawn as one."""
        run, winner, shortest, ties = self.run, None, inf, 0
        rates, lacking = dict[Process, float](), dict[Process, float]()
        for process, stay in stays.items():
            delay, first, is_firm = self._earliest(process, stay.limit)
            rate = self._at(process).rate
            if first >= delay:
                pass
            elif stay.limit < inf:
                delay = min(delay, first + uniform(run) * (stay.limit - first) if first < stay.limit else stay.limit)
            elif not rate:
                if is_firm or not stay.is_held:
                    lacking[process] = first
            elif (amount := self._amount(process, rate, "rate")) and first > 0:
                delay = min(delay, first + exponential(run) / amount)
            elif amount:
                rates[process] = amount
            if delay < inf and not self._is_after(delay, shortest):
                ties = 1 if self._is_after(shortest, delay) else ties + 1
                shortest = min(shortest, delay)
                winner = process if pick(run, ties) == 0 else winner
        if rates and shortest > 0 and limit > 0:
            *_, total = accumulate(rates.values())
            if (delay := exponential(run) / total) < shortest:
                shortest, winner = delay, self._by_weight(rates) if len(rates) > 1 else next(iter(rates))
        for process, first in lacking.items():
            if first < min(shortest, limit, run.horizon - run.now):
                message = f"{self._name(process)} can be left after any delay, but has no rate to draw one with"
                hint = "give it an exponential rate or an invariant, or put its edges on an urgent channel"
                raise RunError(message, self._at(process).span, hint=hint)
        return None if self._is_after(shortest, limit) else winner, min(shortest, limit)

    def _earliest(self, process: Process, limit: float) -> tuple[float, float, bool]:
        """When it can first send on an urgent channel; when take another edge; and whether one of those is firm."""
        urgent, other, is_firm = inf, inf, False
        for move in self._outputs(process):
            channel, first, last, is_loose = self._ask(move)
            if is_loose and move.edge.is_urgent:
                self._watch(move)
            if channel < 0 and (move.edge.is_urgent or not is_loose):
                continue
            if is_binary(move.edge) and channel >= 0:
                first = min(self._meetings(move, channel, first, min(last, limit)), default=inf)
            if first == inf or self._is_after(first, min(last, limit)):
                continue
            if move.edge.is_urgent:
                urgent = min(urgent, first)
            else:
                other, is_firm = min(other, first), is_firm or not is_loose
        return urgent, other, is_firm

    def _meetings(self, sender: Move, channel: int, first: float, last: float) -> Iterator[float]:
        for move in self._inputs((process for process in self._processes if process is not sender.process), channel):
            answer = self._ask(move)
            if answer.is_loose and sender.edge.is_urgent:
                self._watch(move)
            may_hear = answer.channel == channel or (
                answer.channel < 0 and answer.is_loose and not sender.edge.is_urgent
            )
            if may_hear and not self._is_after(max(first, answer.first), min(last, answer.last)):
                yield max(first, answer.first)

    def _by_weight(self, weights: Mapping[T, float]) -> T:
        sums = list(accumulate(weights.values()))
        mark = uniform(self.run) * sums[-1]
        return list(weights)[sum(own <= mark for own in sums[:-1])]

    def _receivers(self, sender: Process, channel: int, among: Iterable[Process]) -> list[Move]:
        inputs = self._inputs((process for process in among if process is not sender), channel)
        return [move for move in inputs if (answer := self._ask(move)).channel == channel and answer.holds_now]

    def _choose(self, processes: Sequence[Process], committed: Sequence[Process] = ()) -> tuple[Move, int] | None:
        """One of the processes that can move now, and one of its moves. One of `committed` must receive it."""

        def enabled(process: Process) -> Iterator[tuple[Move, int]]:
            for move in self._outputs(process):
                if (committed and not move.edge.channel) or not (answer := self._ask(move)).holds_now:
                    continue
                needs_receiver = committed or is_binary(move.edge)
                if not needs_receiver or self._receivers(process, answer.channel, committed or self._processes):
                    yield move, answer.channel

        options = [own for process in processes if (own := list(enabled(process)))]
        return self._any_of(self._any_of(options)) if options else None

    def _perform(self, sender: Move, channel: int, committed: Sequence[Process]) -> None:
        self._action, self._channel = [sender], channel if sender.edge.channel else None
        if is_binary(sender.edge):
            among = committed if committed and sender.process not in committed else self._processes
            if not (receivers := self._receivers(sender.process, channel, among)):
                raise RunError("this edge has lost its receiver, whose guard is random", sender.edge.span)
            self._action.append(self._any_of(receivers))
        elif sender.edge.channel:
            self._broadcast(sender.process, channel)
        for update in self._subject.hooks.get("before_update", ()):
            self._evaluator.value(update)
        for move in self._action:  # which a branch can add to
            self._follow(move)
            self._branch(move.process)
        for update in self._subject.hooks.get("after_update", ()):
            self._evaluator.value(update)

    def _broadcast(self, sender: Process, channel: int) -> None:
        for process in self._processes:
            if receivers := self._receivers(sender, channel, [process]):
                self._action.append(self._any_of(receivers))

    def _follow(self, move: Move) -> None:
        for update in move.edge.updates:
            self._value(move, update)
        self._cells[move.process.slot] = move.edge.target

    def _branch(self, process: Process) -> None:
        while self._at(process).branchpoint:
            count_work(self.run)
            weights = {}
            for move in self._outputs(process):
                e, answer = move.edge.weight, self._ask(move)
                if answer.holds_now and (weight := self._amount(move, e, "weight") if e else 1.0):
                    weights[move, answer.channel] = weight
            if not weights:
                raise RunError(f"no branch of {self._name(process)} has a weight above 0", self._at(process).span)
            move, channel = self._by_weight(weights)
            if move.edge.channel:
                self._broadcast(process, channel)
            self._follow(move)
