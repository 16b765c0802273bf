"""Finds processes whose actions can go first, as proof/persistence.py describes."""

from tacheck.native.jit.memory import Array, Struct
from tacheck.native.kernel.actions import Actions, Candidate, footprint_of, sender_of
from tacheck.native.kernel.model import COMMITTED, NORMAL

MOST_MEMBERS = 16
QUIET, QUIET_IF_COMMITTED, LOUD = range(3)


class Place(Struct):
    """One location of one process."""

    rivals: Array[int]  # processes
    rival_count: int  # -1 if they are too many
    is_timeless: bool
    may_lead: bool  # an edge from here is not LOUD


class Persistence(Struct):
    leaders: Array[int]  # the processes with a place that may lead
    leader_count: int
    first_places: Array[int]  # by process
    places: Array[Place]
    edges: Array[int]  # by footprint: one of the three above

    members: Array[int]
    member_count: int
    is_member: Array[int]  # by process


def _place(persistence: Persistence, actions: Actions, process: int) -> Place:
    location = actions.frame.cells[actions.model.processes[process].slot]
    return persistence.places[persistence.first_places[process] + location]


def _join(persistence: Persistence, process: int) -> None:
    persistence.members[persistence.member_count], persistence.is_member[process] = process, True
    persistence.member_count += 1


def _gather(persistence: Persistence, actions: Actions, leader: int) -> int:
    """Make the set of the leader and all its rivals. Gives the loudest edge that it may take, or -1."""
    for index in range(persistence.member_count):
        persistence.is_member[persistence.members[index]] = False
    persistence.member_count = 0
    _join(persistence, leader)
    done, is_timeless, strictest = 0, True, NORMAL
    while done < persistence.member_count:  # at most MOST_MEMBERS
        place = _place(persistence, actions, persistence.members[done])
        process = actions.model.processes[persistence.members[done]]
        if place.rival_count < 0 or persistence.member_count > MOST_MEMBERS:
            return -1
        for index in range(place.rival_count):
            if not persistence.is_member[place.rivals[index]]:
                _join(persistence, place.rivals[index])
        strictest = max(strictest, process.locations[actions.frame.cells[process.slot]].kind)
        done, is_timeless = done + 1, is_timeless and place.is_timeless
    if strictest == COMMITTED:
        return QUIET_IF_COMMITTED
    return QUIET if is_timeless or strictest != NORMAL else -1


def goes_first(persistence: Persistence, actions: Actions, candidate: Candidate) -> bool:
    return persistence.is_member[sender_of(actions, candidate).process] != 0


def _is_quiet(persistence: Persistence, actions: Actions, loudest: int) -> bool:
    """The members have some of the actions, and none that is louder."""
    count = 0
    for candidate in actions.candidates:  # less work than proposing them was
        if goes_first(persistence, actions, candidate):
            count += 1
            for index in range(candidate.start, candidate.end):
                if persistence.edges[footprint_of(actions, actions.offers[actions.members[index]])] > loudest:
                    return False
    return 0 < count < actions.candidates.count


def choose_members(persistence: Persistence, actions: Actions) -> bool:
    """It tries a few leaders only, so that a state with many costs little more than one without."""
    tries = MOST_MEMBERS
    for index in range(persistence.leader_count):
        leader = persistence.leaders[index]
        if tries and _place(persistence, actions, leader).may_lead:
            loudest = _gather(persistence, actions, leader)
            if loudest >= 0 and _is_quiet(persistence, actions, loudest):
                return True
            tries -= loudest >= 0
    return False
