"""The page of `audit`: the findings, their traces, and on each automaton what no run reaches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from markupsafe import Markup

from tacheck.language.loading import Loaded
from tacheck.render.findings import consequences_text
from tacheck.render.lettering import at_most
from tacheck.render.pages.figures import figure, written_edges
from tacheck.render.pages.frame import Page, page
from tacheck.render.pages.viewer import Shown, Viewer
from tacheck.tools.audit.findings import Audit, Coverage, Covered, with_consequences
from tacheck.verify.result import Explanation

_KINDS = {
    "timelock": ("Time-lock", "A run into the time-lock"),
    "deadlock": ("Deadlock", "A run into the deadlock"),
    "unreached": ("Never reached", "A run that comes close"),
    "unfired": ("Never taken", "A run to where the edge starts"),
    "vacuous": ("Vacuous query", "A run"),
}


class _Gap(NamedTuple):
    """`mark` is never, partly or undecided."""

    covered: Covered
    mark: str
    words: str


class _Template(NamedTuple):
    coverage: Coverage
    drawing: Markup | None
    gaps: list[_Gap]


def audit_page(loaded: Loaded, audit: Audit) -> Page:
    causes = with_consequences(audit.findings)
    shown = [
        Shown(number, found.trace, _KINDS[found.kind][1], found.subject or "", [ending])
        for number, (found, _) in enumerate(causes, 1)
        for ending in [Explanation(found.kind, found.message[:1].upper() + found.message[1:], found.blocked)]
        if found.trace
    ]
    if audit.error and (trace := getattr(audit.error, "trace", None)):
        shown.append(Shown(len(causes) + 1, trace, "The model fails", "", error=audit.error))
    viewer = Viewer(loaded, shown)
    return page(
        "audit.html",
        f"Audit of {loaded.label}",
        viewer,
        audit=audit,
        causes=causes,
        kinds=_KINDS,
        follows=partial(consequences_text, coverage=audit.coverage),
        templates=[_template(loaded, viewer, coverage) for coverage in audit.coverage],
        warnings=[*loaded.system.warnings, *audit.warnings],
    )


def _gap(covered: Covered, verb: str) -> _Gap | None:
    def some(names: Sequence[str]) -> str:
        return ", ".join(at_most(list(names), 6))

    doubt = "" if covered.dense else " with whole delays"
    if covered.never and not covered.by and not covered.unknown:
        return _Gap(covered, "never", f"never {verb}{doubt}")
    if covered.never:
        return _Gap(covered, "partly", f"never {verb}{doubt} by {some(covered.never)}")
    return _Gap(covered, "undecided", f"undecided for {some(covered.unknown)}") if covered.unknown else None


def _template(loaded: Loaded, viewer: Viewer, coverage: Coverage) -> _Template:
    syntax = viewer.templates[coverage.template]
    checked = next(template for template in loaded.system.network.templates if template.name == coverage.template)

    def parts() -> Iterator[tuple[str, _Gap | None]]:
        for index, covered in enumerate(coverage.locations):
            if not syntax.locations[index].branchpoint:
                yield f"l{index}", _gap(covered, "reached")
        for way, covered in zip(written_edges(checked, syntax), coverage.edges, strict=True):
            yield from ((f"e{index}", _gap(covered, "taken")) for index in way)

    every = list(parts())
    used = {part for part, gap in every if not gap}  # an edge into a branchpoint is used if any branch is
    marks = {part: (gap.mark, f"{gap.covered.name}: {gap.words}") for part, gap in every if gap and part not in used}
    drawing = viewer.drawings.get(coverage.template)
    gaps = list(dict.fromkeys(gap for _, gap in every if gap))
    return _Template(coverage, figure(drawing, syntax, marks) if drawing else None, gaps)
