"""The bridge and the torch."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from string import ascii_uppercase

from tacheck.apps.puzzles.plan import Crossing, Cue
from tacheck.language.loading import Constant
from tacheck.model.runs.named import State, Trace


def _letters(index: int) -> str:
    """A to Z, and then AA, AB and so on."""
    rounds, letter = divmod(index, len(ascii_uppercase))
    return (_letters(rounds - 1) if rounds else "") + ascii_uppercase[letter]


class Bridge:
    """The walkers are called A, B, C and so on, in the order of their times."""

    model = "bridge"  # the bundled model, which has a clock `now`
    goal = "(forall (i : id_t) Walker(i).far)"
    at_rest = "Torch.free"  # nobody is on the way
    vehicle = "torch"

    def __init__(self, times: Sequence[int], capacity: int):
        self.times, self.capacity = times, capacity
        self._names = [_letters(index) for index in range(len(times))]
        self._indices = {name: index for index, name in enumerate(self._names)}

    @property
    def constants(self) -> Mapping[str, Constant]:
        return {"N": len(self.times), "PACE": self.times, "CAPACITY": min(self.capacity, len(self.times))}

    @property
    def party(self) -> Counter[str]:
        return Counter(self._names)

    def crossing(self, walkers: Iterable[int], *, forward: bool) -> Crossing:
        group = sorted(walkers)
        return Crossing(forward, tuple(self._names[i] for i in group), max(self.times[i] for i in group))

    def situation(self, state: State) -> tuple[Counter[str], bool]:
        """In a state at rest: who is across, and whether the torch is."""
        far = Counter(name for index, name in enumerate(self._names) if state.locations[f"Walker({index})"] == "far")
        return far, bool(state.variables["torch_far"])

    def crossings(self, trace: Trace) -> Iterator[Crossing]:
        walkers = {f"Walker({index})": index for index in range(len(self.times))}
        for step in trace.steps:
            if step.channel == "arrive":
                group = (walkers[move.process] for move in step.moves if move.process in walkers)
                yield self.crossing(group, forward=step.moves[0].to == "far")

    def cues(self, crossing: Crossing) -> Iterator[Cue]:
        """The group gathers from fast to slow, the torch sets off, and the slowest arrives."""
        group = sorted((self._indices[name] for name in crossing.who), key=lambda i: (self.times[i], i))
        gathering = [Cue(f"Walker({index})") for index in group]
        yield from (*gathering, Cue("Torch"), gathering[-1])

    def spell(self, group: Counter[str]) -> str:
        return " ".join(name for name in self._names if group[name])

    def as_in_plan(self, name: str) -> str:
        """`Walker(0).y` is `Walker(A).y`."""
        return re.sub(r"(?<=^Walker\()\d+", lambda index: self._names[int(index[0])], name)

    def introduce(self) -> str:
        walkers = ", ".join(f"{name} takes {time}" for name, time in zip(self._names, self.times, strict=True))
        return f"{walkers}; the bridge holds {self.capacity}"
