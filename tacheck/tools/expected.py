"""The answer that a query is meant to have, for `check --expected`."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from tacheck.base.errors import Error, InvalidError, Span, suggestion
from tacheck.language.syntax.nodes import QueryNote
from tacheck.language.syntax.queries import parse_query
from tacheck.tools.comments import EXPECT, comments_above
from tacheck.verify.result import Result, Value, Verdict

_YES, _NO = Verdict.SATISFIED.value, Verdict.NOT_SATISFIED.value
_VERDICTS = dict.fromkeys([_YES, "true", "sat", "t"], _YES) | dict.fromkeys(
    [_NO, "false", "unsatisfied", "unsat", "f"], _NO
)
_OUTCOMES = {"success": _YES, "failure": _NO}
_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_INTERVAL = r"[\[(]-?\d+,(?:-?\d+|unbounded)[\])]"
_VALUE = re.compile(rf"{_NUMBER}|unbounded|none|(?:{_INTERVAL})+")
_REST = ",..."  # after the first values: the others are not compared


class Expectation(NamedTuple):
    """A verdict; a value for each item, with commas between; or an estimate. docs/ci.md lists the forms."""

    answer: str = _YES
    is_stated: bool = False  # else nothing was said, and the query is only to be satisfied
    is_saved: bool = False  # UPPAAL left it in the file

    def is_met_by(self, result: Result) -> bool:
        if self.answer in _VERDICTS:
            return result.verdict.value == self.answer
        if estimate := result.estimate:
            low, high = (estimate.value if end is None else end for end in (estimate.low, estimate.high))
            slack = 1e-9 * abs(estimate.value)  # for rounding, where every run gives the same
            wanted = _range(self.answer)
            is_refuted = self.is_saved and result.verdict is not Verdict.SATISFIED  # of a test, which has both
            return wanted is not None and not is_refuted and low - slack <= wanted[1] and wanted[0] <= high + slack
        got, wanted_values = [_spelled(value) for value in result.values or ()], _bare(self.answer)
        if wanted_values.endswith(_REST):
            return f"{','.join(got)},".startswith(wanted_values.removesuffix("..."))
        if len(got) == 1 and re.fullmatch(_NUMBER, got[0]) and (wanted := _range(self.answer)):
            return wanted[0] <= float(got[0]) <= wanted[1]
        return wanted_values == ",".join(got)

    def judge(self, result: Result) -> bool | None:
        """None if there is nothing to compare: no answer, or values of which none is expected."""
        gives_values = bool(result.values) or (
            result._sample is not None and result._sample.kind not in ("test", "comparison")
        )
        return None if not result._is_answered or (gives_values and not self.is_stated) else self.is_met_by(result)


def _range(answer: str) -> tuple[float, float] | None:
    """The numbers that an estimate allows, in the forms that UPPAAL saves."""
    text = re.sub(r"\([\d.]+%ci\)$", "", _bare(answer))
    if found := re.fullmatch(rf"≈?({_NUMBER})(?:(?:±|\+-|\+/-)({_NUMBER}))?", text):
        return float(found[1]) - float(found[2] or 0), float(found[1]) + float(found[2] or 0)
    if found := re.fullmatch(rf"(≤|<=|≥|>=)({_NUMBER})", text):
        return (-math.inf, float(found[2])) if found[1] in ("≤", "<=") else (float(found[2]), math.inf)
    if found := re.fullmatch(rf"\[({_NUMBER}),({_NUMBER})\]", text):
        return float(found[1]), float(found[2])
    return None


def _bare(text: str) -> str:
    return re.sub(r"\s", "", text.lower()).replace("∞", "unbounded")


def _spelled(value: Value) -> str:
    return _bare("".join(value._intervals) or str(value.value).lower())


def expectations(formulas: Sequence[Span], notes: Mapping[Span, QueryNote]) -> list[Expectation]:
    found = []
    for formula, above in zip(formulas, comments_above(formulas), strict=True):
        note = notes.get(formula)
        places = [formula, note.comment if note else None, above]
        stated = next(filter(None, map(_stated, filter(None, places))), None)
        found.append(stated or (_saved(note.saved, formula) if note else Expectation()))
    return found


def _stated(place: Span) -> Expectation | None:
    """The last one counts, as it is the nearest to the query."""
    for found in list(EXPECT.finditer(place.source.text[place.start : place.end]))[-1:]:
        where = Span(place.source, place.start + found.start(1), place.start + found.end(1))
        return Expectation(_answer(found[1], where), is_stated=True)
    return None


def _answer(text: str, where: Span) -> str:
    """A verdict may have a remark after it, in brackets or after a dash."""
    text = re.sub(r"(?<!\.)\.$", "", " ".join(text.split()))
    if verdict := _VERDICTS.get(re.sub(r" (\(.*\)|[-\u2013\u2014]+ .*)$", "", text.lower())):
        return verdict
    if _range(text) or set(_VALUE.sub("0", _bare(text).removesuffix(_REST)).split(",")) == {"0"}:
        return text
    hint = suggestion(text, [_YES, _NO]) or "write satisfied, not satisfied, or the values, as in `expect: 17`"
    raise InvalidError(f"'{text}' is not an answer to expect", where, hint=hint)


def saved_answer(saved: Mapping[str, str], formula: Span) -> str | None:
    """What an XML's <expect> or <result> says, as the text after `expect:`. That need not be readable."""
    outcome, value = saved.get("outcome", ""), saved.get("value", "").strip()
    if saved.get("element") == "result" and outcome not in _OUTCOMES:  # UPPAAL had no answer either
        return None
    if not value or outcome not in ("success", "") or (outcome and saved.get("type") in ("quality", "symbolic")):
        return _OUTCOMES.get(outcome, outcome) or None
    with suppress(Error):
        if "," not in value and len(parse_query(formula).items) > 1:  # UPPAAL saves only the first item's value
            return f"{value}, ..."
    return value


def _saved(saved: Mapping[str, str], formula: Span) -> Expectation:
    text = saved_answer(saved, formula)
    return Expectation(_answer(text, formula), True, saved["element"] == "result") if text else Expectation()


def is_stated(formula: Span, comment: Span) -> bool:
    return any(EXPECT.search(place.source.text[place.start : place.end]) for place in (formula, comment))
