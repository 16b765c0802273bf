"""Results as JUnit's XML, which CI systems show as tests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tacheck.base.errors import Error
from tacheck.render.lettering import printable
from tacheck.render.text import Line, answer_text, as_text, message_lines, result_lines, so_far_text
from tacheck.tools.expected import Expectation
from tacheck.verify.result import Result

if TYPE_CHECKING:
    from tacheck.tools.conform.checker import Conformance


def junit(label: str, results: Sequence[Result], expected: Sequence[Expectation] | None) -> bytes:
    """A query with another answer than is expected is a failure; one without an answer is an error."""
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=printable(label))
    for number, (result, expectation) in enumerate(zip(results, expected or repeat(Expectation()), strict=False), 1):
        name = printable(f"{number}. {result.query}")
        case = SubElement(suite, "testcase", name=name, classname=printable(label), time=f"{result.seconds:.3f}")
        messages = [line for each in (*result.warnings, result.error) if each for line in message_lines(each)]
        if not result._is_answered:
            why = (
                result.error.message
                if result.error
                else "; so far: ".join(filter(None, [result.reason, so_far_text(result)]))
            )
            said = SubElement(case, "error", type=result.verdict.value, message=printable(why))
        elif not expectation.is_met_by(result):
            why = f"{answer_text(result)}; expected {expectation.answer}"
            said = SubElement(case, "failure", type=result.verdict.value, message=printable(why))
        else:
            said = SubElement(case, "system-out")
        said.text = _text([*result_lines(result), *messages])
    return _finished(root, sum(result.seconds for result in results))


def junit_of_log(label: str, found: Conformance) -> bytes:
    """One case, which fails if the log does not conform, and is an error if that is not known."""
    from tacheck.render.conformance import cause_of, conformance_lines, verdict_word  # `check` has no use for them

    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=printable(label))
    name, seconds = printable(f"{found.log} conforms"), f"{found.seconds:.3f}"
    case = SubElement(suite, "testcase", name=name, classname=printable(label), time=seconds)
    about = {} if found.conforms else {"type": verdict_word(found), "message": printable(cause_of(found))}
    said = SubElement(case, {True: "system-out", False: "failure", None: "error"}[found.conforms], about)
    said.text = _text([*conformance_lines(found), *(message_lines(found.error) if found.error else ())])
    return _finished(root, found.seconds)


def junit_of_errors(model: str, errors: Sequence[Error]) -> bytes:
    """For a run that did not get as far as the queries: one case, which is an error."""
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=printable(model))
    case = SubElement(suite, "testcase", name="The model and its queries can be read", classname=printable(model))
    said = SubElement(case, "error", type=errors[0].kind, message=printable(str(errors[0])))
    said.text = _text(line for error in errors for line in message_lines(error))
    return _finished(root, 0)


def _finished(root: Element, seconds: float) -> bytes:
    (suite,) = root
    totals = {f"{kind}s": len(suite.findall(f"testcase/{kind}")) for kind in ("failure", "error")}
    for element in (root, suite):
        element.attrib |= {name: str(count) for name, count in ({"tests": len(suite)} | totals).items()}
        element.set("time", f"{seconds:.3f}")
    indent(root)
    written: bytes = tostring(root, "utf-8", xml_declaration=True)
    return written + b"\n"


def _text(lines: Iterable[Line]) -> str:
    return "\n".join(map(printable, as_text(lines).split("\n")))
