"""The answer that a query is meant to have, for `check --expected`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tacheck.base.errors import InvalidError, Source, Span, suggestion
from tacheck.language.syntax.nodes import QueryNote
from tacheck.language.syntax.queries import is_blank, split_formulas
from tacheck.verify.result import Result, Value, Verdict

_EXPECT = re.compile(r"(?im)(?:^|//|/\*)[ \t*]*expect(ed)?[ \t]*:[ \t]*(.*?)[ \t.]*(?:\*/|//|$)")
_VERDICTS = (Verdict.SATISFIED.value, Verdict.NOT_SATISFIED.value)
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_INTERVAL = r"[\[(]-?\d+,(?:-?\d+|∞|unbounded)[\])]"
_VALUE = re.compile(rf"{_NUMBER}|unbounded|none|(?:{_INTERVAL})+")
_SAVED = {"success": _VERDICTS[0], "failure": _VERDICTS[1]}


class Expectation(NamedTuple):
    """A verdict; a value for each item, with commas between; or a number that an estimate's interval must contain."""

    answer: str = _VERDICTS[0]
    is_saved: bool = False  # UPPAAL left it in the file

    def is_met_by(self, result: Result) -> bool:
        if self.answer in _VERDICTS:
            return result.verdict.value == self.answer
        if (estimate := result.estimate) and re.fullmatch(_NUMBER, self.answer):
            low, high = (estimate.value if end is None else end for end in (estimate.low, estimate.high))
            slack = 1e-9 * abs(estimate.value)  # for rounding, where every run gives the same
            return low - slack <= float(self.answer) <= high + slack
        values = result.values or ()
        return _bare(self.answer) == ",".join(map(_spelled, values[:1] if self.is_saved else values))


def _bare(text: str) -> str:
    return re.sub(r"\s", "", text).replace("∞", "unbounded")


def _spelled(value: Value) -> str:
    return _bare("".join(value._intervals) or str(value.value).lower())


def expectations(formulas: Sequence[Span], notes: Mapping[Span, QueryNote]) -> list[Expectation]:
    before = {start: own for source in {f.source for f in formulas} for start, own in _comments_before(source)}
    found = []
    for formula in formulas:
        note, line_start = notes.get(formula), formula.source.text.rfind("\n", 0, formula.start) + 1
        places = [formula, note.comment if note else None, before.get((formula.source, line_start))]
        stated = next(filter(None, map(_stated, filter(None, places))), None)
        found.append(stated or (_saved(note.saved) if note else Expectation()))
    return found


def _comments_before(source: Source) -> Iterator[tuple[tuple[Source, int], Span]]:
    """By where a line with more than comments starts: all the comments since the last such line."""
    start = 0
    for line in split_formulas(source):
        if not is_blank(source.text[line.start : line.end]):
            yield (source, line.start), Span(source, start, line.start)
            start = line.end


def _stated(place: Span) -> Expectation | None:
    """The last one counts, as it is the nearest to the query. "Expected:" may also begin a sentence."""
    for found in reversed(list(_EXPECT.finditer(place.source.text[place.start : place.end]))):
        answer = " ".join(found[2].lower().split())
        if answer in _VERDICTS or set(_VALUE.sub("0", _bare(answer)).split(",")) == {"0"}:
            return Expectation(answer)
        if not found[1]:
            where = Span(place.source, place.start + found.start(2), place.start + found.end(2))
            hint = suggestion(answer, _VERDICTS) or "write satisfied, not satisfied, or the values, as in `expect: 17`"
            raise InvalidError(f"'{answer}' is not an answer to expect", where, hint=hint)
    return None


def _saved(saved: Mapping[str, str]) -> Expectation:
    outcome, value = saved.get("outcome", ""), saved.get("value", "").strip()
    if outcome == "success" and re.fullmatch(r"-?\d+", value):
        return Expectation(value, is_saved=True)
    return Expectation(_SAVED[outcome], is_saved=True) if outcome in _SAVED else Expectation()
