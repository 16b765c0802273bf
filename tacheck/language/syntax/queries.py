"""Splits a .q file into formulas, and parses one formula."""

import re
from collections.abc import Callable, Iterator

from tacheck.base.errors import InvalidError, Position, Source, Span, UnsupportedError
from tacheck.language.syntax.derivation import SyntaxFault
from tacheck.language.syntax.nodes import Experiment, Expr, Name, Query, Strategic
from tacheck.language.syntax.parser import parse

COMMENT = r"//[^\n]*|/\*.*?\*/"
_LINE = re.compile(rf"(?:{COMMENT}|\\[ \t]*\n|[^\n])+", re.DOTALL)
_HEADING = re.compile(r"([=*#~-])\1.*|__(?!.*-->).*")  # a name can begin with underscores, and so can a leads-to
_QUANTIFIER = re.compile(r"(?<![\w.])[AE](<>|\[\])")
_STATISTICAL = r"(?!.*-->)((Pr|simulate)\b|E\s*\[\s*[^\]\s])"  # a leads-to can begin with a variable of such a name
_EXAMPLES = {  # of statistical queries, by their first letter
    "P": "Pr[<=10](<> p), Pr[<=10](<> p) >= 0.9 or Pr (<>[0,10] p)",
    "E": "E[<=10; 100](max: e)",
    "s": "simulate [<=10; 3] { a, b }",
}
_STRATEGIC = (
    r"strategy\s+\w+\s*=|saveStrategy\s*\(|(E<>\s*|\{.*\}\s*|a)?control(_t\s*\*.*|\s*):|(min|max)(E|Pr)\s*[(\[]"
)
_OTHER_GAMES = (
    (r"\b(min|max)(E|Pr)\s*[(\[]", "queries that learn a strategy (minE, maxE, minPr and maxPr)"),
    (r"\}\s*control\s*:", "games with partial observation"),
    (r"\bacontrol\s*:", "approximate games (acontrol)"),
)
_UNDER = re.compile(r"(?<![\w.])under\s+(\w+)(?=[\s\\]*([<>]=|\??\s*$))")
_OTHER_ENGINES = (
    (r"^Pmax\b", "Pmax queries"),
    (r"^A\s*\[.*\b[UW]\b", "until queries without `control:` before them"),
    (r"^sat\s*:", "queries about live sequence charts"),
)


def formula_text(span: Span) -> str:
    """The formula on one line, without its comments."""
    text = span.source.text[span.start : span.end]
    return " ".join(re.sub(rf"{COMMENT}|\\[ \t]*\n", " ", text, flags=re.DOTALL).split())


def is_blank(text: str) -> bool:
    return not re.sub(COMMENT, "", text, flags=re.DOTALL).strip()


def is_formula(span: Span) -> bool:
    """False for nothing but comments, and for a heading such as `==== Safety ====`."""
    text = formula_text(span)
    return bool(text) and not _HEADING.fullmatch(text)


def split_formulas(source: Source) -> Iterator[Span]:
    """One formula a line; a backslash or an open comment carries it on to the next."""
    return (Span(source, *line.span()) for line in _LINE.finditer(source.text))


def parse_predicate(predicate: Span) -> Expr:
    """It is all of its source."""
    if found := _QUANTIFIER.search(predicate.source.text):
        raise InvalidError(
            "this takes a predicate, not a query", Span(predicate.source, *found.span()), hint=f"leave out {found[0]}"
        )
    expression: Expr = parse(predicate.source, "condition")
    return expression


def is_statistical(formula: Span) -> bool:
    return bool(re.match(_STATISTICAL, formula_text(formula)))


def is_strategic(formula: Span) -> bool:
    """Whether it is a game, or loads or saves a strategy."""
    return bool(re.match(_STRATEGIC, formula_text(formula)))


def is_about_games(formula: Span) -> bool:
    return is_strategic(formula) or bool(_UNDER.search(formula_text(formula)))


def without_under(formula: Span) -> tuple[Span, tuple[Name | None, Name | None]]:
    """The formula with blanks for each `under S`; and that strategy, and the one for the right side of a comparison."""
    piece = _piece(formula)
    bare = re.sub(COMMENT, lambda comment: re.sub(".", " ", comment[0]), piece.text, flags=re.DOTALL)
    second, names = re.search(r">=\s*Pr\b", bare), dict[bool, Name]()
    for found in _UNDER.finditer(bare):
        names[bool(second and found.start() > second.start())] = Name(Span(piece, *found.span(1)), found[1])
    text = _UNDER.sub(lambda found: " " * len(found[0]), bare)
    return Span(Source(piece.file, text, _position_in(formula)), 0, len(text)), (names.get(False), names.get(True))


def parse_strategic(formula: Span) -> Strategic:
    """It has no `under`."""
    for pattern, what in _OTHER_GAMES:
        if re.search(pattern, formula_text(formula)):
            raise UnsupportedError(f"{what} are not supported", formula)
    try:
        strategic: Strategic = parse(_piece(formula), "query", "game")
    except SyntaxFault as fault:
        fault.message += "; write control: before A<> q, A[] p, A[p U q], A[p W q] or A[] (p && A<> q)"
        raise
    return strategic


def _position_in(formula: Span) -> Callable[[int], Position]:
    return lambda offset: Span(formula.source, formula.start + offset, formula.end).position


def _piece(formula: Span) -> Source:
    return Source(formula.source.file, formula.source.text[formula.start : formula.end], _position_in(formula))


def parse_experiment(formula: Span) -> Experiment:
    try:
        experiment: Experiment = parse(_piece(formula), "query", "statistical")
    except SyntaxFault as fault:
        fault.message += f"; such a query is written as in {_EXAMPLES[formula_text(formula)[0]]}"
        raise
    return experiment


def parse_query(formula: Span) -> Query:
    piece, text = _piece(formula), formula_text(formula)
    if is_statistical(formula) or is_about_games(formula):
        what = "statistical queries" if is_statistical(formula) else "games and strategies"
        raise UnsupportedError(f"{what} are not supported here", formula, hint="`tacheck check` answers them")
    try:
        query: Query = parse(piece, "query", "query")
    except InvalidError as error:
        start = Span(piece, len(piece.text) - len(piece.text.lstrip()), len(piece.text))
        for pattern, what in _OTHER_ENGINES:
            if re.search(pattern, text):
                raise UnsupportedError(f"{what} are not supported", start) from None
        if isinstance(error, SyntaxFault) and (inner := _nested(piece)):
            hint = "for `A[] (p imply A<> q)` write p --> q; otherwise ask the parts as queries of their own"
            raise InvalidError(f"{inner.text} can only begin a query, and cannot be nested", inner, hint=hint) from None
        if isinstance(error, SyntaxFault) and not re.match(r"[AE](<>|\[\])|(sup|inf|bounds)\s*[:{]|.*-->", text):
            hint = "write E<> p, A[] p, E[] p, A<> p, p --> q, sup: e, inf: e, bounds: e or Pr[<=10](<> p)"
            if re.search(r"[-=~]>|\bleads\b", text):
                hint = "for 'leads to' write p --> q, with two dashes; for an implication, A[] p imply q"
            raise InvalidError("this is not a query", start, hint=hint) from None
        raise
    return query


def _nested(piece: Source) -> Span | None:
    """A path quantifier that does not come first."""
    bare = re.sub(COMMENT, lambda comment: " " * len(comment[0]), piece.text, flags=re.DOTALL)
    found = (match for match in _QUANTIFIER.finditer(bare) if bare[: match.start()].strip())
    return next((Span(piece, *match.span()) for match in found), None)
