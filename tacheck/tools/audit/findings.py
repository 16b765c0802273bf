"""What an audit gives back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tacheck.base.errors import Error, Remark, Span
from tacheck.model.runs.named import Trace
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.result import Blocked

FindingKind = Literal["timelock", "deadlock", "unreached", "unfired", "vacuous"]


@dataclass(frozen=True)
class Finding:
    """`subject` is `Template.location`, `Template: source -> target`, or a query; `instances` are processes.

    It holds in dense time if it is `dense`; else `reason` says why that is not known. One that `follows_from` another,
    by its index among the findings, is only a consequence. The trace of an edge leads to its source.
    """

    kind: FindingKind
    subject: str | None
    file: str | None
    line: int | None
    message: str
    instances: tuple[str, ...] = ()
    dense: bool = False
    proof: str | None = None
    reason: str | None = None
    follows_from: int | None = None
    trace: Trace | None = None
    blocked: tuple[Blocked, ...] = ()
    _span: Span | None = field(default=None, repr=False, compare=False)

    def __getstate__(self) -> dict[str, object]:
        """Without the span, which refers to the whole text of the model."""
        return {**vars(self), "_span": None}


def finding(
    kind: FindingKind,
    subject: str,
    span: Span,
    message: str,
    conclusion: Conclusion,
    instances: Iterable[str] = (),
    trace: Trace | None = None,
    blocked: tuple[Blocked, ...] = (),
) -> Finding:
    """The one place where a finding is marked as proven."""
    proof = None if conclusion.proof is None else str(conclusion.proof)
    about = (kind, subject, span.source.file, span.line, message, tuple(instances))
    return Finding(*about, proof is not None, proof, conclusion.doubt, None, trace, blocked, span)


def with_consequences(findings: Sequence[Finding]) -> list[tuple[Finding, list[Finding]]]:
    """Each that follows from no other."""
    causes = {index: (each, list[Finding]()) for index, each in enumerate(findings) if each.follows_from is None}
    for each in findings:
        if each.follows_from is not None:
            causes[each.follows_from][1].append(each)
    return list(causes.values())


@dataclass(frozen=True)
class Covered:
    """A location or an edge of a template, with the processes that reach or take it, and those that never do.

    `never` is proven for dense time if it is `dense`. The search was cut short before it decided those `unknown`.
    """

    name: str  # of a location; `source -> target` for an edge
    line: int
    by: tuple[str, ...]
    never: tuple[str, ...]
    unknown: tuple[str, ...]
    dense: bool


@dataclass(frozen=True)
class Coverage:
    """Of one template. The locations and edges are in the order of those of its processes in the network."""

    template: str
    instances: tuple[str, ...]
    locations: tuple[Covered, ...]
    edges: tuple[Covered, ...]


@dataclass(frozen=True)
class Audit:
    """It is `complete` if nothing can have been missed in dense time; else each of the `reasons` names a gap."""

    findings: tuple[Finding, ...] = ()
    complete: bool = False
    reasons: tuple[str, ...] = ()
    coverage: tuple[Coverage, ...] = ()
    states: int = 0
    seconds: float = 0.0
    warnings: tuple[Remark, ...] = ()
    error: Error | None = None
