"""Regions decide timed games, and neither whole delays nor any grid does (Maler, Pnueli and Sifakis, 1995).

The states of one region have the same actions, into the same regions, and pass the same regions as they wait. So each
step of these rules keeps unions of regions, and a strategy needs only the region:

- The environment may take any of its actions at any moment, also at the one at which the controller acts.
- It need not act while time can pass. Once time is stopped it must, if the controller has no action; or if a process
  that stops time can take part in one of the environment's actions, and in none of the controller's.
- Otherwise the controller must act when time is stopped. If nobody can, the run ends.
- A run with endlessly many actions counts, however little time it takes.

Under a strict invariant time is never up, so nobody could be forced. Stopwatches have no regions.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.proof import digitization
from tacheck.verify.proof.terms import Proof
from tacheck.verify.query.spec import Spec

WHOLE = "a game can turn on moves between whole time units"
SOLVED = Proof(
    ("by the regions, on which a game is exact", "by a check of all the runs that the winner's strategy allows")
)
UNDER = Proof(("by the regions that the strategy allows",))


def objection(facts: Facts, spec: Spec) -> str | None:
    for use in facts.usage.processes.values():
        for atom in (atom for atoms in use.invariants for atom in atoms if atom.node.strict and atom.left):
            return f"the invariant {atom.node.span.text} on line {atom.node.span.line} is strict"
    return digitization.no_compared_stopwatch(facts, spec)
