"""Builds the conditions that read clocks: comparisons become Constraints, and negations are pushed into them."""

from tacheck.base.errors import InvalidError, Span
from tacheck.language.typecheck.compatibility import NeedsDouble
from tacheck.model import code as c
from tacheck.model.types import BOOL, INT32_MIN, WIDE, Other

_DUAL = {"&&": "||", "||": "&&", "forall": "exists", "exists": "forall"}


def is_timed(e: c.Expr) -> bool:
    return e.type is Other.TIMED


def logical(span: Span, op: str, operands: list[c.Expr]) -> c.Expr:
    return c.Logical(span, Other.TIMED if any(map(is_timed, operands)) else BOOL, op, tuple(operands))


def minus(e: c.Expr) -> c.Expr:
    if isinstance(e, c.Literal) and e.value != INT32_MIN:
        return c.Literal(e.span, WIDE, -e.value)
    return e.operand if isinstance(e, c.Unary) and not e.wraps else c.Unary(e.span, WIDE, "-", e, wraps=False)


def negate(e: c.Expr) -> c.Expr:
    if not is_timed(e):
        return c.Unary(e.span, BOOL, "!", e)
    match e:
        case c.Constraint():
            return c.Constraint(e.span, e.type, e.right, e.left, minus(e.bound), not e.strict)
        case c.Deadlock():
            return e.but(negated=not e.negated)
        case c.Logical():
            return e.but(op=_DUAL[e.op], operands=tuple([negate(operand) for operand in e.operands]))
        case c.Quantified():
            return e.but(op=_DUAL[e.op], body=negate(e.body))
    raise InvalidError("a clock's rate cannot be negated", e.span)


def either(span: Span, test: c.Expr, then: c.Expr, otherwise: c.Expr) -> c.Expr:
    return logical(span, "||", [logical(span, "&&", [test, then]), logical(span, "&&", [negate(test), otherwise])])


def compare(span: Span, op: str, left: c.Expr, right: c.Expr) -> c.Expr:
    """Move the clocks to the left of `op` and the integers to the right."""
    clocks: dict[int, list[c.Expr]] = {1: [], -1: []}
    terms: list[c.Expr] = []
    waiting = [(right, -1), (left, 1)]
    while waiting:
        e, sign = waiting.pop()
        if isinstance(e, c.Binary) and e.type is Other.CLOCK_SUM:
            waiting += [(e.right, sign if e.op == "+" else -sign), (e.left, sign)]
        elif e.type is Other.CLOCK:
            clocks[sign].append(e)
        else:
            terms.append(minus(e) if sign > 0 else e)
    if len(clocks[1]) > 1 or len(clocks[-1]) > 1:
        raise NeedsDouble("a sum of clocks is not a timed-automata constraint", span)
    plus, less = (clocks[sign][0] if clocks[sign] else None for sign in (1, -1))
    bound = terms.pop() if terms else c.Literal(span, WIDE, 0)
    for term in terms:
        bound = c.Binary(span, WIDE, "+", bound, term, wraps=False)
    at_most = c.Constraint(span, Other.TIMED, plus, less, bound, op == "<")
    at_least = c.Constraint(span, Other.TIMED, less, plus, minus(bound), op == ">")
    if op in ("==", "!="):
        equal = logical(span, "&&", [at_most, at_least])
        return equal if op == "==" else negate(equal)
    return at_most if op in ("<", "<=") else at_least


def as_conjunction(e: c.Expr, what: str) -> c.Expr:
    """Check that a guard or invariant allows one interval of delays. In a disjunction the clocks go last."""
    match e:
        case c.Logical() if is_timed(e):
            operands = [as_conjunction(operand, what) for operand in e.operands]
            if e.op == "||":
                if sum(map(is_timed, operands)) > 1:
                    hint = "use one edge for each case" if what == "a guard" else None
                    raise InvalidError(f"{what} cannot offer a choice between clock constraints", e.span, hint=hint)
                operands.sort(key=is_timed)
            return e.but(operands=tuple(operands))
        case c.Quantified() if is_timed(e):
            if e.op == "exists":
                raise InvalidError(f"{what} cannot use 'exists' over clock constraints", e.span)
            return _with_rates_apart(e.but(body=as_conjunction(e.body, what)))
    return e


def _with_rates_apart(e: c.Quantified) -> c.Expr:
    """A quantifier's body runs to the end, so `forall (i : T) x[i]' == 0 && forall (i : T) y[i]' == 1` would give each
    y its rate once for each x. A rate is never false, so the rest can move out.
    """
    if not (isinstance(e.body, c.Logical) and e.body.op == "&&" and e.values and _only_sets_rates(e.body)):
        return e
    reads = [any(isinstance(n, c.Read) and n.variable is e.variable for n in c.walk(part)) for part in e.body.operands]
    inner, outer = (
        [part for part, does in zip(e.body.operands, reads, strict=True) if does is own] for own in (True, False)
    )
    return logical(e.span, "&&", [e.but(body=logical(e.body.span, "&&", inner)), *outer]) if inner and outer else e


def _only_sets_rates(e: c.Expr) -> bool:
    if isinstance(e, c.Logical):
        return e.op == "&&" and all(map(_only_sets_rates, e.operands))
    return _only_sets_rates(e.body) if isinstance(e, c.Quantified) else isinstance(e, c.Rate)


def count_constraints(e: c.Expr) -> int:
    match e:
        case c.Logical() if is_timed(e):
            return sum([count_constraints(operand) for operand in e.operands])
        case c.Quantified() if is_timed(e):
            return len(e.values) * count_constraints(e.body)
    return int(is_timed(e))
