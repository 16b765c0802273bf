"""The two river puzzles. Their models count who is `across` by kind, and take one step for each crossing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from tacheck.apps.puzzles.plan import Crossing, Cue
from tacheck.language.loading import Constant
from tacheck.model.runs.named import State, Trace

MOST_OF_A_KIND = 10_000  # so that the models' sums stay within an int


class Kind(NamedTuple):
    """The plural names the model's field, and in capitals its constant."""

    one: str
    many: str


@dataclass(frozen=True)
class River:
    """`counts` is in the order of the model's select names."""

    model: str
    counts: Mapping[Kind, int]
    boat: int

    goal: ClassVar[str] = "all_across()"
    at_rest: ClassVar[str] = "true"
    vehicle: ClassVar[str] = "boat"

    @property
    def constants(self) -> Mapping[str, Constant]:
        places = min(self.boat, max(self.party.total(), 1))
        return {"BOAT": places, **{kind.many.upper(): count for kind, count in self.counts.items()}}

    @property
    def party(self) -> Counter[str]:
        """Members that cannot be told apart share a name."""
        return Counter({kind.one: count for kind, count in self.counts.items()})

    def situation(self, state: State) -> tuple[Counter[str], bool]:
        far = Counter({kind.one: state.variables[f"across.{kind.many}"] for kind in self.counts})
        return far, state.locations["Boat"] == "far"

    def crossings(self, trace: Trace) -> Iterator[Crossing]:
        before = trace.initial.variables
        for step in trace.steps:
            if step.moves:
                after = step.state.variables
                aboard = {k.one: abs(after[f"across.{k.many}"] - before[f"across.{k.many}"]) for k in self.counts}
                yield Crossing(step.moves[0].to == "far", tuple(Counter(aboard).elements()), 1)
                before = after

    def cues(self, crossing: Crossing) -> Iterator[Cue]:
        yield Cue("Boat", tuple(crossing.who.count(kind.one) for kind in self.counts))

    def spell(self, group: Counter[str]) -> str:
        present = [(kind, group[kind.one]) for kind in self.counts if group[kind.one]]
        if max(self.counts.values()) == 1:
            return ", ".join(kind.one for kind, _ in present)
        return ", ".join(f"{count} {kind.one if count == 1 else kind.many}" for kind, count in present)

    def as_in_plan(self, name: str) -> str:
        return name

    def introduce(self) -> str:
        party = self.spell(self.party) or "nobody"
        return f"{party.capitalize()}; the boat holds {self.boat}"


def wolf_goat_cabbage(farmers: int, wolves: int, goats: int, cabbages: int, boat: int) -> River:
    counts = {
        Kind("farmer", "farmers"): farmers,
        Kind("wolf", "wolves"): wolves,
        Kind("goat", "goats"): goats,
        Kind("cabbage", "cabbages"): cabbages,
    }
    return River("wolf-goat-cabbage", counts, boat)


def humans_and_zombies(humans: int, zombies: int, boat: int) -> River:
    return River("zombies", {Kind("human", "humans"): humans, Kind("zombie", "zombies"): zombies}, boat)
