"""An expression as UPPAAL prints it. Clients look a trajectory up by that text, and not by what the query said."""

from __future__ import annotations

from collections.abc import Container
from typing import assert_never

from tacheck.base.errors import Source
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.parser import parse
from tacheck.language.syntax.queries import formula_text

# How tightly each binds, loosest first, as in UPPAAL's printer
_LEVELS = (
    "quantifier", "assignment", "?", "xor", "||", "&&", "|", "^", "&", "== !=", "< <= >= >", "<? >?", "<< >>", "+ -",
    "* / %", "**", "prefix", "atom",
)  # fmt: skip
_LEVEL = {op: level for level, ops in enumerate(_LEVELS) for op in ops.split()}


def as_uppaal_prints(text: str, families: Container[str]) -> str:
    """`families` are the names on the system line: to UPPAAL, the process `P(1)` is an element, `P[1]`."""

    def inside(e: n.Expr, op: str, *, may_tie: bool = False) -> str:
        own, kind = printed(e)
        return own if _LEVEL[kind] + may_tie > _LEVEL[op] else f"({own})"

    def alone(e: n.Expr) -> str:
        return printed(e)[0]

    def printed(e: n.Expr) -> tuple[str, str]:
        """Its text, and its outermost operator."""
        match e:
            case n.Name():
                return e.text, "atom"
            case n.Number():
                return str(bool(e.value)).lower() if e.boolean else str(e.value), "atom"
            case n.Inexact():
                return e.text if e.text.startswith('"') else f"{float(e.text):g}", "atom"
            case n.Parenthesised(inner=inner) | n.Prefix(op="+", operand=inner):
                return printed(inner)
            case n.Prefix():
                return e.op.replace("not", "!") + inside(e.operand, "prefix"), "prefix"
            case n.Suffix():
                return inside(e.operand, "prefix") + e.op, "atom"
            case n.Binary(op="imply"):
                return printed(n.Logical(e.span, "||", (n.Prefix(e.span, "!", e.left), e.right)))
            case n.Binary(op="xor"):
                return f"({alone(e.left)}) xor ({alone(e.right)})", e.op
            case n.Binary():
                return f"{inside(e.left, e.op, may_tie=True)} {e.op} {inside(e.right, e.op)}", e.op
            case n.Logical():
                parts = (inside(part, e.op, may_tie=not number) for number, part in enumerate(e.operands))
                return f" {e.op} ".join(parts), e.op
            case n.Assignment():
                return f"{alone(e.target)} {e.op} {inside(e.value, 'assignment')}", "assignment"
            case n.Conditional():
                return f"{inside(e.test, '?')} ? {inside(e.then, '?')} : {inside(e.otherwise, '?')}", "?"
            case n.Call(callee=n.Name(text=name)) if name in families:
                return name + "".join(f"[{alone(argument)}]" for argument in e.arguments), "atom"
            case n.Call():
                return f"{alone(e.callee)}({', '.join(map(alone, e.arguments))})", "atom"
            case n.Index():
                return f"{inside(e.base, 'prefix')}[{alone(e.index)}]", "atom"
            case n.Member():
                return f"{inside(e.base, 'prefix')}.{e.name.text}", "atom"
            case n.Quantified():
                return f"{e.op}({e.binder.name.text}:{formula_text(e.binder.type.span)}) {alone(e.body)}", "quantifier"
            case _:
                assert_never(e)

    return alone(parse(Source("query", text), "condition"))
