"""The locations that no run enters and the edges that none takes, once for each template."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from tacheck.model.network import Edge, Process, Template
from tacheck.tools.audit.causes import Links, first_causes
from tacheck.tools.audit.findings import Coverage, Covered, Finding, finding
from tacheck.tools.audit.probes import Probe, Prober
from tacheck.tools.audit.survey import Survey, all_of
from tacheck.tools.audit.words import listed
from tacheck.verify.analysis.cells import TooCostly
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.proof.terms import Conclusion

_MOST_PROBES = 100


class _Part(NamedTuple):
    """A location or an edge of all the processes whose templates have that name."""

    template: str
    is_edge: bool
    number: int


class _Gap(NamedTuple):
    process: Process
    is_edge: bool
    number: int

    @property
    def part(self) -> _Part:
        return _Part(self.process.template.name, self.is_edge, self.number)

    @property
    def edge(self) -> Edge:
        return self.process.template.edges[self.number]


def _edge_name(template: Template, edge: Edge) -> str:
    return f"{template.locations[edge.source].name} -> {template.locations[edge.target].name}"


class Gaps:
    def __init__(self, survey: Survey):
        self._survey, self._probes = survey, dict[_Part, tuple[Process, Probe]]()
        self._members: dict[str, list[Process]] = {}
        for process in survey.network.processes:
            self._members.setdefault(process.template.name, []).append(process)
        self._numbers = {edge: n for template in survey.network.templates for n, edge in enumerate(template.edges)}

    @cached_property
    def _links(self) -> Links | None:
        with suppress(TooCostly):
            return Links(self._survey)
        return None

    def _is_bypassed(self, template: Template, number: int) -> bool:
        """A branchpoint whose edges have been joined."""
        has_edges = template.leaving[number] or self._survey.entering[template][number]
        return template.locations[number].committed and not has_edges and number != template.initial

    def _absent(self, gap: _Gap) -> Conclusion | None:
        survey = self._survey
        known = (
            survey.never.get((gap.process, gap.edge)) if gap.is_edge else survey.never_reaches(gap.process, gap.number)
        )
        return known if known and (known.proof or not survey.options.is_dense) else None

    def _present(self, gap: _Gap) -> bool:
        survey = self._survey
        return (gap.process, gap.edge) in survey.fired if gap.is_edge else survey.reaches(gap.process, gap.number)

    def _all(self) -> dict[_Gap, Conclusion]:
        gaps = (
            _Gap(process, is_edge, number)
            for process in self._survey.network.processes
            for is_edge, parts in ((False, process.template.locations), (True, process.template.edges))
            for number in range(len(parts))
            if is_edge or not self._is_bypassed(process.template, number)
        )
        return {gap: conclusion for gap in gaps if (conclusion := self._absent(gap))}

    def _is_at_hand(self, gap: _Gap) -> bool:
        return gap.is_edge and self._survey.reaches(gap.process, gap.edge.source)

    def probe(self, account: Account) -> Task[None]:
        gaps = sorted(filter(self._is_at_hand, self._all()), key=lambda gap: gap.edge.receives)
        prober = Prober(self._survey, len({gap.part for gap in gaps}))
        for gap in gaps:
            if gap.part not in self._probes and len(self._probes) < _MOST_PROBES and self._partners(gap) != []:
                self._probes[gap.part] = gap.process, (yield from prober.probe(gap.process, gap.edge, account))

    # Causes

    def _probe_of(self, gap: _Gap) -> Probe:
        """That of the process which stands for its like."""
        return self._probes[gap.part][1] if gap.part in self._probes else Probe(None if gap.edge.guard else True)

    def _gaps_of(self, edges: Sequence[tuple[Process, Edge]]) -> list[_Gap]:
        return [_Gap(process, True, self._numbers[edge]) for process, edge in edges]

    def _partners(self, gap: _Gap) -> list[_Gap] | None:
        partners = self._links.partners(gap.process, gap.edge) if self._links else None
        return None if partners is None else self._gaps_of(partners)

    def _causes(self, gaps: dict[_Gap, Conclusion], gap: _Gap) -> list[_Gap]:
        process = gap.process
        if not gap.is_edge:
            return self._gaps_of([(process, edge) for edge in self._survey.entering[process.template][gap.number]])
        if (source := _Gap(process, False, gap.edge.source)) in gaps:
            return [source]
        guard_holds, partners = self._probe_of(gap).guard_holds, self._partners(gap)
        if partners == []:
            return []
        if guard_holds is not False and partners and all(partner in gaps for partner in partners):
            at_fault = [p for p in partners if not self._is_at_hand(p) or self._probe_of(p).guard_holds is False]
            if gap.edge.receives or at_fault == partners:
                return at_fault or partners
        if not guard_holds and self._links:
            writers = map(self._gaps_of, self._links.writers(process, gap.edge))
            return [writer for own in writers if all(each in gaps for each in own) for writer in own]
        return []

    def _time_lock_behind(self, gap: _Gap, time_locks: Sequence[Finding]) -> int | None:
        """Another process stops time before the edge's guard can hold."""
        if not self._is_at_hand(gap) or gap.part not in self._probes:
            return None
        process, probe = self._probes[gap.part]
        if any(hold.process is process for hold in probe.waits_for):
            return None
        subjects = {hold.subject for hold in probe.waits_for}
        return next((index for index, lock in enumerate(time_locks) if lock.subject in subjects), None)

    def findings(self, time_locks: Sequence[Finding], start: int) -> list[Finding]:
        """The time-locks are the first findings, and these come from the index `start` on."""
        gaps = self._all()
        causes = {gap: [cause for cause in self._causes(gaps, gap) if cause in gaps] for gap in gaps}
        first = first_causes(list(gaps), causes, lambda gap: gap.is_edge - 2 * self._is_at_hand(gap))
        parts: dict[_Part, list[_Gap]] = {}
        for gap in sorted(gaps, key=lambda gap: first[gap] != gap):
            parts.setdefault(gap.part, []).append(gap)
        made = {part: self._finding(own, all_of([gaps[gap] for gap in own]), gaps) for part, own in parts.items()}
        order = sorted(parts, key=lambda part: (made[part].line or 0, part))
        indices = {part: index for index, part in enumerate(order, start)}
        findings = []
        for part in order:
            root = parts[first[parts[part][0]].part][0]
            cause = self._time_lock_behind(root, time_locks)
            cause = indices[root.part] if cause is None and root.part != part else cause
            findings.append(replace(made[part], follows_from=cause))
        return findings

    # Words

    def _finding(self, own: list[_Gap], conclusion: Conclusion, gaps: dict[_Gap, Conclusion]) -> Finding:
        gap, template = own[0], own[0].process.template
        members = self._members[template.name]
        names = [process.name for process in members if gap._replace(process=process) in gaps]
        others = [process.name for process in members if self._present(gap._replace(process=process))]
        verb, only = "take" if gap.is_edge else "enter", f" in {listed(names)}" if len(names) < len(members) else ""
        though = f", though {listed(others)} {'does' if len(others) == 1 else 'do'}" if others else ""
        if not gap.is_edge:
            location = template.locations[gap.number]
            has_way_in = self._survey.entering[template][gap.number]
            why = "no edge into it is ever taken" if has_way_in else "no edge leads there"
            message = f"No run {verb}s it{only}{though}: {why}."
            return finding("unreached", f"{template.name}.{location.name}", location.span, message, conclusion, names)
        subject, probe = f"{template.name}: {_edge_name(template, gap.edge)}", self._probe_of(gap)
        message = f"No run {verb}s it{only}{though}{self._why(gap, gaps)}"
        return finding("unfired", subject, gap.edge.span, message, conclusion, names, probe.trace)

    def _why(self, gap: _Gap, gaps: dict[_Gap, Conclusion]) -> str:
        edge, probe, partners = gap.edge, self._probe_of(gap), self._partners(gap)
        source = gap.process.template.locations[edge.source].name
        if _Gap(gap.process, False, edge.source) in gaps:
            return f": {source} is never reached."
        channel, role = edge.channel.span.text if edge.channel else "", "receives" if edge.sends else "sends"
        if partners == []:
            return f": no other process has an edge that {role} on {channel}."
        process = self._probes[gap.part][0] if gap.part in self._probes else gap.process
        example = f" Where the trace ends, {probe.blocked}." if probe.blocked else ""
        if edge.guard and probe.guard_holds is False:
            return f": the guard {edge.guard.span.text} never holds while {process.name} is in {source}.{example}"
        if partners and all(partner in gaps for partner in partners):
            return f", nor any edge that {role} on {channel}.{example}"
        needs = [f"the guard {edge.guard.span.text}"] if edge.guard else []
        needs += [f"a process that {role} on {channel}"] if partners else []
        return f".{example or f' It needs {listed(needs)}.' * bool(needs)}"

    # Coverage

    def coverage(self) -> Iterator[Coverage]:
        for name, members in self._members.items():
            template, covered = members[0].template, partial(self._covered, members)
            locations = [covered(False, n, place.name, place.span.line) for n, place in enumerate(template.locations)]
            edges = [covered(True, n, _edge_name(template, e), e.span.line) for n, e in enumerate(template.edges)]
            yield Coverage(name, tuple(process.name for process in members), tuple(locations), tuple(edges))

    def _covered(self, members: list[Process], is_edge: bool, number: int, name: str, line: int) -> Covered:
        template, gaps = members[0].template, [_Gap(process, is_edge, number) for process in members]
        if not is_edge and self._is_bypassed(template, number):
            return Covered(name, line, (), (), (), True)

        def names(test: Callable[[_Gap], object]) -> tuple[str, ...]:
            return tuple(gap.process.name for gap in gaps if test(gap))

        unknown = names(lambda gap: not self._present(gap) and not self._absent(gap))
        is_proven = all(conclusion.proof for conclusion in filter(None, map(self._absent, gaps)))
        return Covered(name, line, names(self._present), names(self._absent), unknown, is_proven)
