"""A statistical query, checked: what to do with each run, and what to ask of many."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import cache
from itertools import count
from typing import Literal, NamedTuple, cast

from tacheck.base.errors import Errors, InvalidError, Remark, Span, UnsupportedError
from tacheck.base.record import Record
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.queries import parse_experiment
from tacheck.language.typecheck.compatibility import as_condition, as_number, as_value_of
from tacheck.language.typecheck.queries import QueryChecker
from tacheck.language.typecheck.reals import RealChecker, RealMemory
from tacheck.language.typecheck.scope import Context, Scope
from tacheck.language.typecheck.system import System
from tacheck.model import code as c
from tacheck.model.network import Edge, Network, Process, Template
from tacheck.model.types import BOOL, REAL, REAL_CLOCK, Channel

Kind = Literal["probability", "test", "comparison", "expectation", "simulation"]

MOST_PARTS = 60  # predicates and operators as written; each predicate is one bit of a word


class Part(NamedTuple):
    """Of an MITL formula. `op` is !, &&, U or X on earlier parts; or "" for the predicate numbered `left`."""

    op: str
    left: int
    right: int = 0
    first: float = 0.0
    last: float = 0.0


class Trial(Record):
    """A run succeeds if `predicates[1]` comes to hold while `predicates[0]` does; with `is_always`, if it does not.

    With `parts` it must satisfy the last of those instead, and `bound` is how far they look ahead.
    """

    span: Span
    bound_name: str  # "time", "steps" or the text of `clock`
    bound: float | None
    text: str
    items: tuple[str, ...] = ()
    is_always: bool = False
    maximises: bool = False
    is_extreme: bool = False
    clock: c.Expr | None = None
    predicates: tuple[c.Expr, ...] = ()
    parts: tuple[Part, ...] = ()
    values: tuple[c.Expr, ...] = ()  # of the items


class Drawn(NamedTuple):
    """A variable whose initial value each run draws anew. `process` is None for a global one."""

    process: Process | None
    variable: c.Variable
    value: c.Expr


class Experiment(Record):
    """`network` is the model with its doubles and chances, and `hooks` are its before_update and after_update."""

    kind: Kind
    trials: tuple[Trial, ...]
    network: Network
    hooks: Mapping[str, tuple[c.Expr, ...]]
    drawn: tuple[Drawn, ...]
    runs: int | None
    threshold: float
    at_least: bool
    is_filtered: bool
    most_kept: int | None
    warnings: tuple[Remark, ...]


class _Checker(QueryChecker, RealChecker):
    def name(self, e: n.Name) -> c.Expr:
        if e.text == "deadlock":
            raise InvalidError("'deadlock' can only be used under E<> and A[]", e.span)
        return super().name(e)

    def plain(self, e: n.Expr) -> c.Expr:
        for node in n.walk(e):
            if isinstance(node, n.Temporal):
                hint = "in MITL, after a Pr with no bound, only && and || can join such formulas"
                raise InvalidError("a temporal operator cannot stand here", node.span, hint=hint)
        checked = self.pure(e, "a query")
        for span in self.context.rates:
            raise InvalidError("a rate belongs in an invariant", span)
        return checked

    def number(self, e: n.Expr, what: str, *, least: float = 0, is_whole: bool = False) -> float:
        checked = self.plain(e)
        value = float(self.constant(as_number(checked) if is_whole else as_value_of(REAL, checked), REAL)[0])
        if not least <= value < float("inf"):
            raise InvalidError(f"{what} must be {'finite' if value >= least else f'at least {least:g}'}", e.span)
        return value


def check_experiment(formula: Span, system: System) -> Experiment:
    """Raises Error."""
    syntax = parse_experiment(formula)
    try:
        system = system.for_runs() if system.for_runs else system
    except Errors as found:
        raise found.errors[0] from None
    network, memory = system.checked, RealMemory()
    memory.constants = system.context.memory.constants
    context = Context(memory)
    context.used = system.context.used
    _check_network(network, formula, context)
    checker = _Checker(context, Scope(system.scope))
    trials = tuple(_trial(checker, trial, formula) for trial in syntax.trials)
    runs = None
    for given in (trial.bound.runs for trial in syntax.trials if trial.bound and trial.bound.runs):
        if syntax.kind in ("test", "comparison"):
            raise InvalidError(f"a {syntax.kind} takes as many runs as it needs", given.span, hint="leave this out")
        runs = int(checker.number(given, "the number of runs", least=1))
    threshold = float(syntax.threshold.text) if syntax.threshold else 0.0
    if syntax.threshold and threshold > 1:
        raise InvalidError("a probability is at most 1", syntax.threshold.span)
    most = syntax.most_kept
    kept = int(checker.number(most, "the number of runs", least=1, is_whole=True)) if most else None
    return Experiment(
        cast("Kind", syntax.kind),
        trials,
        network,
        system.context.hooks,
        _drawn(system),
        runs,
        threshold,
        syntax.at_least,
        syntax.kind == "simulation" and bool(trials[0].predicates),
        kept,
        tuple(context.warnings.values()),
    )


def _drawn(system: System) -> tuple[Drawn, ...]:
    processes, context = {process.name: process for process in system.checked.processes}, system.context
    drawn = tuple(Drawn(processes[own] if own else None, v, e) for own, v, e in context.memory.drawn)
    for name in context.declared.values() if drawn else ():
        if name.text in ("__ON_CONSTRUCT__", "__ON_BEGIN__"):
            message = f"{name.text} runs once for all runs, so no initial value can be random"
            raise UnsupportedError(message, drawn[0].value.span, hint="draw it on an edge from a committed location")
    return drawn


def is_binary(edge: Edge) -> bool:
    return edge.channel is not None and isinstance(edge.channel.type, Channel) and not edge.channel.type.broadcast


def _may_send(template: Template, branch: Edge) -> bool:
    """Whether an edge out of a branchpoint may synchronise: a transition has one channel at most."""
    into = [edge for edge in template.edges if edge.target == branch.source]
    is_first = not any(edge.channel or template.locations[edge.source].branchpoint for edge in into)
    return branch.sends and not is_binary(branch) and is_first and branch.source != template.initial


def _check_network(network: Network, formula: Span, context: Context) -> None:
    if network.has_priorities:
        raise UnsupportedError("statistical queries are not supported on a model with priorities", formula)
    for template in network.templates:
        for edge in template.edges:
            is_branch = template.locations[edge.source].branchpoint
            if edge.channel and is_branch and not _may_send(template, edge):
                message = "in a random run a branch can only send a broadcast, and only after an edge without a channel"
                raise UnsupportedError(message, edge.channel.span, hint="lead the branch to a committed location first")
            if edge.weight and not is_branch:
                context.warn("this weight is ignored, as the edge does not leave a branchpoint", edge.weight.span)
        rates = (("rate", location.rate) for location in template.locations)
        for what, e in (*rates, *(("weight", edge.weight) for edge in template.edges)):
            if isinstance(e, c.Literal) and e.value == 0 and "/" in e.span.text:
                context.warn(f"this {what} is 0, as it divides integers", e.span, "write 1.0 / 2 or 0.5 for a half")
    channels = (edge.channel for template in network.templates for edge in template.edges if is_binary(edge))
    if binary := next(channels, None):
        message = f"'{binary.span.text}' is not a broadcast channel, so a sender waits until it has a receiver"
        context.warn(message, binary.span, "UPPAAL refuses statistical queries on such a model")


def _trial(checker: _Checker, syntax: n.Trial, span: Span) -> Trial:
    formula, bound = syntax.formula, syntax.bound
    if bound is None:
        assert formula
        return _mitl(checker, formula, span)
    clock = None if isinstance(bound.of, str) else checker.plain(bound.of)
    if clock and clock.type != REAL_CLOCK:
        as_value_of(REAL, clock)
        checker.context.tolerate(f"the bound is on '{clock.span.text}', which is not a clock", clock.span)
    limit = checker.number(bound.limit, "a bound", least=-sys.float_info.max, is_whole=bound.of == "steps")
    if limit < 0 and not clock:
        checker.context.warn(f"this bound is {limit:g}, and is taken for 0", bound.limit.span)
        limit = 0.0
    values = tuple(as_value_of(REAL, checker.plain(item)) for item in syntax.items)
    items = tuple(item.span.text for item in syntax.items)
    trial = Trial(
        span,
        clock.span.text if clock else str(bound.of),
        limit,
        f"{syntax.extreme}: {items[0]}" if syntax.extreme else ", ".join(items),
        items,
        maximises=syntax.extreme == "max",
        is_extreme=bool(syntax.extreme),
        clock=clock,
        values=values,
    )
    if not isinstance(formula, n.Temporal):
        return trial
    *before, goal = (as_condition(checker.plain(operand)) for operand in formula.operands)
    goal = checker.negated(goal) if formula.op == "[]" else goal
    predicates = (before[0] if before else c.Literal(span, BOOL, 1), goal)
    return trial.but(text=formula.span.text, is_always=formula.op == "[]", predicates=predicates)


def _mitl(checker: _Checker, formula: n.Temporal | n.Expr, span: Span) -> Trial:
    parts, predicates, horizons = list[Part](), list[c.Expr](), list[float]()
    written = count(1)

    def note_one() -> None:
        if next(written) > MOST_PARTS:
            raise UnsupportedError(f"past the limit of {MOST_PARTS} predicates and operators in MITL", formula.span)

    def add(op: str, left: int, right: int = 0, first: float = 0.0, last: float = 0.0) -> int:
        horizons.append(max(horizons[left], horizons[right]) + last if op else 0.0)
        parts.append(Part(op, left, right, first, last))
        return len(parts) - 1

    def predicate(e: c.Expr) -> int:
        note_one()
        predicates.append(e)
        return add("", len(predicates) - 1)

    def either(left: int, right: int) -> int:
        return add("!", add("&&", add("!", left), add("!", right)))

    def until(left: int, right: int, first: float, last: float) -> int:
        return add("U", left if first else either(left, right), right, first, last)

    @cache
    def constant(truth: bool) -> int:
        return predicate(c.Literal(span, BOOL, int(truth)))

    def is_next(e: object) -> bool:
        match e:
            case n.Call(callee=n.Name(text="X"), arguments=(_,)):
                return checker.scope.find("X") is None
        return False

    def visit(e: n.Temporal | n.Expr) -> int:
        is_temporal = any(isinstance(node, n.Temporal) or is_next(node) for node in n.walk(e))
        match e:
            case n.Temporal(op="X", operands=(inner,)):
                note_one()
                return add("X", visit(inner))
            case n.Call(arguments=(inner,)) if is_next(e):
                note_one()
                return add("X", visit(inner))
            case n.Temporal():
                note_one()
                first = checker.number(e.window[0], "a window's start")
                last = checker.number(e.window[1], "this window's end", least=first)
                *given, right = map(visit, e.operands)
                left = given[0] if given else constant(e.op == "<>")
                if e.op in ("<>", "U"):
                    return until(left, right, first, last)
                return add("!", until(add("!", left), add("!", right), first, last))
            case n.Parenthesised() if is_temporal:
                return visit(e.inner)
            case n.Logical() if is_temporal:
                joined, *rest = map(visit, e.operands)
                for other in rest:
                    note_one()
                    joined = add("&&", joined, other) if e.op == "&&" else either(joined, other)
                return joined
        return predicate(as_condition(checker.plain(e)))

    visit(formula)
    return Trial(span, "time", horizons[-1], formula.span.text, predicates=tuple(predicates), parts=tuple(parts))
