"""One log against one model, within one set of limits."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from math import ceil, lcm
from pathlib import Path

from tacheck.base.errors import InvalidError, Remark, RunError, suggestion
from tacheck.model.interpreter.window import tidy
from tacheck.model.network import Network
from tacheck.model.runs.named import Trace, named
from tacheck.native.budget import Budget, LimitReached
from tacheck.tools.batch import Listener, Verifier, budget_for
from tacheck.tools.conform.follower import KEPT_ROWS, Entry, Follower
from tacheck.tools.conform.log import Log
from tacheck.tools.conform.mismatch import Allowed, Examiner
from tacheck.tools.conform.rows import Reader, Row
from tacheck.tools.conform.runs import Part, run_through
from tacheck.tools.conform.steps import NEVER, Setting, Stepper, TooDear
from tacheck.tools.conform.times import TICKS, Clock, Timing
from tacheck.tools.conform.wording import sentence
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.engines.sets.graph import Exceeded
from tacheck.verify.portfolio.searcher import Prepared
from tacheck.verify.proof import conformance
from tacheck.verify.proof.terms import Proof
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import FALSE, Reach
from tacheck.verify.query.spec import Spec

_LAST_ROWS = 50  # of a long log, in its trace
_ROWS_FOR_CAUSES = 4
_TRACE_EFFORT = 200_000_000  # steps on diagrams
_SPARE_DEPTH = 100  # for explaining a mismatch
_EPOCH = 10**8  # a first time beyond this is hardly counted from the model's start


@dataclass(frozen=True)
class Conformance:
    """`conforms` is None if that is not known; `reason` then says why, unless the model failed with an `error`.

    `line` is the first that no run explains, and `message` says why. `rows` counts those that fit.
    """

    conforms: bool | None
    line: int | None = None
    message: str | None = None
    allowed: tuple[Allowed, ...] = ()
    trace: Trace | None = None
    proof: str | None = None
    reason: str | None = None
    log: str = ""
    rows: int = 0
    observed: tuple[str, ...] = ()
    unobserved: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()  # columns
    seconds: float = 0.0
    warnings: tuple[Remark, ...] = ()
    error: RunError | None = None

    def __bool__(self) -> bool:
        raise TypeError("the answer has three values; test `conforms`")


def conform(
    verifier: Verifier,
    log: Path | Iterable[str],
    timing: Timing,
    observe: Sequence[str] | None,
    options: Options,
    progress: Listener | None = None,
    *,
    wants_trace: bool = True,
) -> Conformance:
    """A log that is no path is a stream of lines. Raises InvalidError for a bad one.

    Unless one `wants_trace`, only a mismatch has one.
    """
    network = verifier.system.network
    observed = None if observe is None else channels_named(network, observe)
    budget, name = budget_for(network, options, progress), str(log) if isinstance(log, Path) else "<stdin>"
    reader = Reader(network, name, Clock(timing))
    with _lines(log) as lines, closing(Log(reader, lines, budget.check_time, is_stream=lines is log)) as opened:
        checker = _Checker(verifier, opened, observed, budget, wants_trace)
        try:
            budget.supervise(checker.run)
        except (LimitReached, MemoryError) as limit:
            if checker.found.conforms is None:
                checker.found = replace(checker.found, reason=checker.unproven(str(limit) or "memory ran out"))
    observed = frozenset(reader.channels) if observed is None else observed
    if checker.found.conforms and not (observed or reader.channels or reader.slots):
        reader.warnings.append(Remark("the log has no event and no value, so only its times were checked", file=name))
    return replace(
        checker.found,
        log=name,
        rows=checker.follower.rows if checker.follower else 0,
        observed=tuple(channel.name for at, channel in enumerate(network.channels) if at in observed),
        unobserved=tuple(channel.name for at, channel in enumerate(network.channels) if at not in observed),
        variables=tuple(network.slots[slot].name for slot in sorted(reader.slots)),
        ignored=tuple(reader.ignored),
        seconds=round(budget.seconds, 3),
        warnings=(*reader.warnings, *network.overflows.news()),
    )


@contextmanager
def _lines(log: Path | Iterable[str]) -> Iterator[Iterable[str]]:
    if not isinstance(log, Path):
        yield log
        return
    try:
        file = log.open(encoding="utf-8", errors="replace", newline="")
    except OSError as error:
        raise InvalidError(f"cannot read it: {error.strerror}", file=str(log)) from None
    with file:
        yield file


def channels_named(network: Network, names: Sequence[str]) -> frozenset[int]:
    """Each may be a list with commas. An array's name stands for all its channels."""
    spelled, found = [channel.name.replace(" ", "") for channel in network.channels], set[int]()
    for name in (name for given in names for name in re.findall(r"(?:\([^)]*\)|[^,])+", "".join(given.split()))):
        if not (own := {at for at, known in enumerate(spelled) if known == name or known.startswith(f"{name}[")}):
            hint = suggestion(name, {*spelled, *(known.partition("[")[0] for known in spelled)})
            raise InvalidError(f"there is no channel '{name}' to observe", hint=hint)
        found |= own
    return frozenset(found)


class _Checker:
    """It goes through the log again if a stream brings a new channel or decimal, or a proof needs a finer grid."""

    def __init__(
        self, verifier: Verifier, log: Log, observed: frozenset[int] | None, budget: Budget, wants_trace: bool
    ):
        self._verifier, self._log, self._observed, self._budget = verifier, log, observed, budget
        self._clock, self._wants_trace, self._learned = log.reader.clock, wants_trace, Learned()
        self._depth = 0  # that the grid must allow for
        self._suspect = 0, 0  # the rows that fit on a coarser grid, and the line that did not
        self.found = Conformance(None)
        self.follower: Follower | None = None

    @cached_property
    def _with_counters(self) -> Prepared:
        return Prepared(self._verifier.system.network.but(counters=frozenset()))

    def _setting(self) -> Setting:
        reader, clock, tolerance = self._log.reader, self._clock, self._clock.timing.tolerance
        counts = not self._verifier.system.network.counters.isdisjoint(set(reader.slots))
        prepared = self._with_counters if counts else self._verifier.prepared
        parts = lcm(clock.in_units(self._log.step).denominator, tolerance.denominator)
        fineness = conformance.fineness_for(prepared.facts, Spec(Reach(FALSE)), self._depth)
        observed = frozenset(reader.channels) if self._observed is None else self._observed
        longest = ceil(clock.in_units(self._log.longest))
        return Setting(prepared, observed, parts, fineness, int(tolerance * parts), longest)

    def run(self) -> None:
        is_done = False
        while not is_done:
            try:
                is_done = self._follow()
            except Exceeded as exceeded:
                self._learned.learn(exceeded.site, exceeded.value)

    def unproven(self, cause: str) -> str:
        rows, line = self._suspect
        is_suspect = line and self.follower and self.follower.rows <= rows
        return (
            f"no run that was tried explains line {line}, but that is no proof, since {cause}" if is_suspect else cause
        )

    def _follow(self) -> bool:
        """False if it must start again."""
        batches = self._log.batches()
        batch = next(batches, [])
        stepper = Stepper(self._setting(), self._learned, self._budget)
        self.follower = follower = Follower(stepper)
        with closing(follower):
            while batch:
                if not follower.follow(self._in_points(batch, stepper)):
                    return self._refute(stepper, follower)
                self._budget.check()
                self._budget.note = f"{follower.rows:,} rows fit"
                batch = next(batches, [])
                if not stepper.suits(self._setting()):
                    return False
            self.found = Conformance(True)
            if self._wants_trace:
                self.found = replace(self.found, trace=_trace(stepper, follower, has_misfit=False))
        return True

    def _in_points(self, batch: list[Row], stepper: Stepper) -> list[Entry]:
        times, over = (stepper.valuations.per_unit / (self._clock.timing.unit * TICKS)).as_integer_ratio()
        return [(line, ticks * times // over, label) for line, ticks, label in batch]

    def _refute(self, stepper: Stepper, follower: Follower) -> bool:
        facts, self._depth = stepper.setting.prepared.facts, 2 * follower.depth + _SPARE_DEPTH
        is_punctual = stepper.is_punctual and not stepper.slack
        rows = follower.recent(_ROWS_FOR_CAUSES)
        line, time, label = rows[-1].row
        self._suspect = follower.rows, line
        proof = conformance.no_run(facts, stepper.spec, self._depth, is_punctual=is_punctual)
        if not (proof := proof or self._by_closure(stepper, follower.rows + 1)):
            return False
        examiner = Examiner(stepper, rows, NEVER if stepper.setting.fineness == 1 else self._depth // 2)
        if failure := examiner.failure():
            error, part = failure
            error.trace = _named(stepper, part)
            self.found = Conformance(None, trace=error.trace, reason=f"the model fails before line {line}", error=error)
            return True
        if isinstance(proof, str):
            self.found = Conformance(None, reason=self.unproven(proof))
        else:
            self.found = Conformance(False, line, proof=str(proof))
            found = examiner.mismatch()
            message = sentence(facts.network, self._clock, stepper.in_units(time), label, found)
            if not follower.rows and stepper.in_units(time) * self._clock.timing.unit > _EPOCH:
                message += ". The model starts at time 0; give --start if the log counts from another"
            self.found = replace(self.found, message=message, allowed=tuple(found.allowed))
        self.found = replace(self.found, trace=_trace(stepper, follower, has_misfit=True))
        return True

    def _by_closure(self, stepper: Stepper, count: int) -> Proof | None:
        """That no run explains the first rows. The finer grid goes first if it can, as its windows are exact."""
        facts = stepper.setting.prepared.facts
        proof = conformance.if_closure_has_no_run(facts, stepper.spec)
        if not proof or stepper.has_bits_for(conformance.fineness_for(facts, stepper.spec, self._depth)):
            return None
        closed = Stepper(stepper.setting._replace(fineness=1, is_closed=True), self._learned, self._budget)
        rows = islice(chain.from_iterable(self._log.batches()), count)
        with closing(Follower(closed)) as follower:
            while batch := list(islice(rows, KEPT_ROWS)):
                self._budget.check()
                if not follower.follow(self._in_points(batch, closed)):
                    assert follower.rows == count - 1, "the closure has fewer runs than the model"
                    return proof
        return None


def _trace(stepper: Stepper, follower: Follower, *, has_misfit: bool) -> Trace | None:
    """Through all the rows that fit, or the last of many. None if that takes too long."""
    rows = follower.recent((follower.rows if follower.rows < KEPT_ROWS else _LAST_ROWS) + has_misfit)
    stepper.diagrams.allowed = stepper.diagrams.steps + _TRACE_EFFORT
    with suppress(TooDear):
        part = run_through(stepper, rows[: len(rows) - has_misfit], [], 0)
        return _named(stepper, part) if part and not part.run.error else None
    return None


def _named(stepper: Stepper, part: Part) -> Trace:
    trace = named(stepper.semantics.network, part.run)
    return replace(trace, steps=tuple(replace(step, time=tidy(step.time + part.start)) for step in trace.steps))
