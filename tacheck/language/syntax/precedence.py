"""Groups a flat chain of binary operators. All of them group to the left, `**` and `imply` included."""

from collections.abc import Sequence

from tacheck.language.syntax.nodes import Binary, Expr, Logical

# Loosest first, as in UPPAAL's parser. Prefix operators, `not` among them, bind tighter than all of these.
_LEVELS = ("|| xor imply", "&&", "|", "^", "&", "== !=", "< <= >= >", "<? >?", "<< >>", "+ -", "* / %", "**")
_LEVEL = {op: level for level, ops in enumerate(_LEVELS) for op in ops.split()}
_SPELLINGS = {"and": "&&", "or": "||", "=<": "<=", "=>": ">="}


def group(operands: Sequence[Expr], operators: Sequence[str]) -> Expr:
    operators = [_SPELLINGS.get(op, op) for op in operators]
    if not operators:
        return operands[0]
    loosest = min(_LEVEL[op] for op in operators)
    cuts = [at for at, op in enumerate(operators) if _LEVEL[op] == loosest]
    first, *rest = [
        group(operands[start + 1 : end + 1], operators[start + 1 : end])
        for start, end in zip([-1, *cuts], [*cuts, len(operators)], strict=True)
    ]
    run, joint = [first], ""
    for cut, operand in zip(cuts, rest, strict=True):
        op = operators[cut]
        if op != joint or op not in ("&&", "||"):
            run, joint = [_join(joint, run)], op
        run.append(operand)
    return _join(joint, run)


def _join(op: str, run: list[Expr]) -> Expr:
    if len(run) == 1:
        return run[0]
    span = run[0].span.to(run[-1].span)
    return Logical(span, op, tuple(run)) if op in ("&&", "||") else Binary(span, op, *run)
