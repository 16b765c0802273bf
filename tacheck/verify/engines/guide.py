"""Generates a guess at how far a state is from a target. It only orders a search, so it may be as wrong as it likes.

A location is as far as the shortest way to it in its automaton, and a value as far as it is from the one asked for.
The distances of all that must hold add up; of alternatives the nearest counts. Clocks count for nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tacheck.model import code as c
from tacheck.model.network import Template
from tacheck.model.types import Int, Other
from tacheck.native.codegen import Code
from tacheck.native.values import Value, constant
from tacheck.verify.analysis.termination import may_not_end

_OUT_OF_REACH = 1 << 16


def define_guide(code: Code, target: c.Expr) -> str:
    code.out.give(_Guide(code).distance(target, True).text)
    return code.module.define(code.text())


def steps_to(template: Template, goal: int) -> list[int]:
    sources: list[list[int]] = [[] for _ in template.locations]
    for edge in template.edges:
        sources[edge.target].append(edge.source)
    steps, waiting = {goal: 0}, [goal]
    for location in waiting:
        for source in sources[location]:
            if source not in steps:
                steps[source] = steps[location] + 1
                waiting.append(source)
    return [steps.get(location, _OUT_OF_REACH) for location in range(len(template.locations))]


class _Guide:
    def __init__(self, code: Code):
        self.code, self.out = code, code.out

    def distance(self, e: c.Expr, wanted: bool) -> Value:
        code = self.code
        match e:
            case _ if e.type is Other.TIMED and (may_not_end(e) or not isinstance(e, c.Logical | c.Quantified)):
                return constant(0)
            case c.Unary(op="!"):
                return self.distance(e.operand, not wanted)
            case c.Logical() | c.Quantified(op="forall" | "exists"):
                return self._combined(e, wanted)
            case c.At() if wanted and (template := self._template(e.owner)):
                return code.look_up(steps_to(template, e.location), self._location(e.owner))
            case c.Binary() if e.op in c.OPPOSITES and isinstance(e.left.type, Int):
                return self._gap(e.op if wanted else c.OPPOSITES[e.op], code.value(e.left), code.value(e.right))
        return code.as_truth(self.out.compare("eq" if wanted else "ne", code.value(e).text, 0))

    def _template(self, owner: c.Owner) -> Template | None:
        by_slot = self.code.module.network.by_slot
        templates = {by_slot[member.slot].template if member.slot in by_slot else None for member in owner.members}
        return templates.pop() if len(templates) == 1 else None

    def _location(self, owner: c.Owner) -> Value:
        members, member = self.code._who(owner)
        slot = self.code.look_up([process.slot for process in members], member)
        return Value(self.code.read(self.code.offset("%cells", slot)))

    def _gap(self, op: str, a: Value, b: Value) -> Value:
        calculate = self.code.calculate
        if op == "!=":
            return calculate("==", a, b)
        if op == "==":
            return calculate(">?", calculate("-", a, b), calculate("-", b, a))
        excess = calculate("-", a, b) if op[0] == "<" else calculate("-", b, a)
        return calculate(">?", calculate("+", excess, constant(int(op in ("<", ">")))), constant(0))

    def _combined(self, e: c.Logical | c.Quantified, wanted: bool) -> Value:
        needs_all, total = (e.op in ("&&", "forall")) == wanted, self.out.slot()
        self.out.do(f"store i64 {0 if needs_all else _OUT_OF_REACH}, ptr {total}")
        add: Callable[[c.Expr], None] = partial(self._add, total, needs_all, wanted)
        if isinstance(e, c.Logical):
            for operand in e.operands:
                add(operand)
        else:
            with self.code.each(e):
                add(e.body)
        return Value(self.out.value(f"load i64, ptr {total}"))

    def _add(self, total: str, needs_all: bool, wanted: bool, part: c.Expr) -> None:
        """A function with a loop runs only where the query would run it, as it may rely on what stands before it."""
        out = self.out
        so_far, done = Value(out.value(f"load i64, ptr {total}")), out.label()
        if may_not_end(part):
            out.leave_if(out.compare("ne" if needs_all else "eq", so_far.text, 0), done)
        own = self.distance(part, wanted)
        out.do(f"store i64 {self.code.calculate('+' if needs_all else '<?', so_far, own)}, ptr {total}")
        out.start(done)
