"""An audit as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from tacheck.base.errors import Remark
from tacheck.render.report import Json, explanation_json, report, trace_json
from tacheck.render.text import Line, Piece, explanation_lines, indented, plain, plural, trace_lines
from tacheck.tools.audit.findings import Audit, Coverage, Finding, with_consequences
from tacheck.tools.audit.words import listed
from tacheck.verify.result import Explanation

_MOST_CONSEQUENCES = 6
_LONGEST_EXAMPLE = 8  # steps to an edge that is never taken


def audit_json(model: str, warnings: Sequence[Remark], audit: Audit, constants: Mapping[str, Any]) -> Json:
    document = report(model, [*warnings, *audit.warnings], error=audit.error, constants=constants)
    del document["results"]
    if audit.error:
        trace = getattr(audit.error, "trace", None)
        document["error"]["trace"] = trace and trace_json(trace)
    return document | {
        "complete": audit.complete,
        "reasons": list(audit.reasons),
        "findings": list(map(_finding_json, audit.findings)),
        "coverage": list(map(asdict, audit.coverage)),
        "states": audit.states,
        "seconds": audit.seconds,
    }


def _finding_json(finding: Finding) -> Json:
    names = ("kind", "subject", "file", "line", "message", "instances", "dense", "proof", "reason", "follows_from")
    return {name: getattr(finding, name) for name in names} | {
        "trace": finding.trace and trace_json(finding.trace),
        "blocked": explanation_json(Explanation(finding.kind, "", finding.blocked))["blocked"],
    }


def audit_lines(audit: Audit) -> Iterator[Line]:
    """A finding that follows from another is only named, under that one."""
    causes = with_consequences(audit.findings)
    for cause, consequences in causes:
        yield from _finding_lines(cause, consequences_text(consequences, audit.coverage))
        yield []
    if trace := getattr(audit.error, "trace", None):
        yield plain("The model fails at the end of this run:", "bold red")
        yield from indented(trace_lines(trace))
        yield []
    nothing = "no findings" if audit.complete else "no findings so far"
    count = (
        Piece(plural(len(causes), "finding"), "bold red") if causes else Piece(nothing, "bold green" * audit.complete)
    )
    figures = f"  ({plural(audit.states, 'state')}, {audit.seconds:.2f} s)"
    yield [count, Piece(f"; {_covered(audit.coverage)}"), Piece(figures, "dim")]
    for reason in audit.reasons:
        yield plain(f"{reason[0].upper()}{reason[1:]}.", "yellow")


def _finding_lines(finding: Finding, consequences: str) -> Iterator[Line]:
    where = f"{finding.file}:{finding.line}: "
    yield [Piece(where, "bold"), Piece(f"{finding.kind}: ", "bold red"), Piece(finding.subject or "", "bold")]
    yield from indented(explanation_lines(Explanation(finding.kind, finding.message, finding.blocked)))
    if finding.reason:
        yield plain(f"   Not proven for dense time: {finding.reason}.", "yellow")
    if consequences:
        yield plain(f"   As a result, {consequences}.")
    if finding.trace and (finding.kind != "unfired" or len(finding.trace.steps) <= _LONGEST_EXAMPLE):
        yield []
        yield from indented(trace_lines(finding.trace))
    elif finding.trace:
        yield plain(f"   The trace has {plural(len(finding.trace.steps), 'step')}; --json has them.", "dim")


def consequences_text(findings: Sequence[Finding], coverage: Sequence[Coverage]) -> str:
    everyone = {template.instances for template in coverage}

    def names(kind: str) -> list[str]:
        own = (finding for finding in findings if finding.kind == kind)
        return [f"{f.subject}{f' (in {listed(f.instances, 3)})' * (f.instances not in everyone)}" for f in own]

    places, edges = names("unreached"), names("unfired")
    parts = ["the model deadlocks"] * any(finding.kind == "deadlock" for finding in findings)
    if places:
        parts.append(f"{listed(places, _MOST_CONSEQUENCES)} {'is' if len(places) == 1 else 'are'} never reached")
    if edges:
        parts.append(f"{edges[0]} is never taken" if len(edges) == 1 else f"{len(edges):,} more edges are never taken")
    return "; ".join(parts)


def _covered(coverage: Sequence[Coverage]) -> str:
    """Counts the locations and edges that at least one process of their template gets to."""
    locations = [part for template in coverage for part in template.locations if part.by or part.never or part.unknown]
    edges = [part for template in coverage for part in template.edges]
    reached, taken = (sum(bool(part.by) for part in parts) for parts in (locations, edges))
    return (
        f"{reached:,} of {plural(len(locations), 'location')} reached, {taken:,} of {plural(len(edges), 'edge')} taken"
    )
