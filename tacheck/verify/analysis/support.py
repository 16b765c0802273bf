"""The features of a model that a method must be argued for, and how a method lists those that it supports."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Flag, auto
from typing import NamedTuple

from tacheck.base.errors import Span
from tacheck.verify.query.question import Question, counts_cost


class Feature(Flag):
    NONE = 0
    STOPWATCHES = auto()
    STRICT_BOUNDS = auto()  # < or > in a guard or an invariant
    GUARDED_RECEIVERS = auto()  # a clock guard on the receiver of a broadcast
    PRIORITIES = auto()
    TIMED_PRIORITIES = auto()  # whether one edge blocks another depends on a clock


# What the region graph of Alur and Dill decides. A new feature does not belong here: each method must list it.
DECIDABLE = Feature.STRICT_BOUNDS | Feature.GUARDED_RECEIVERS | Feature.PRIORITIES | Feature.TIMED_PRIORITIES


class Occurrence(NamedTuple):
    """The first place where a model has a feature. `words` say so, with {text} and {line} for that place."""

    words: str
    span: Span

    def __str__(self) -> str:
        return self.words.format(text=self.span.text, line=self.span.line)


class Support(NamedTuple):
    """What an engine, a reduction or an argument is for. It declines whatever is not listed."""

    kinds: tuple[type[Question], ...]
    features: Feature
    prices: bool = False  # the least cost, beside the other objectives

    def objection(self, features: Mapping[Feature, Occurrence], question: Question) -> str | None:
        if not isinstance(question, self.kinds) or (counts_cost(question) and not self.prices):
            return "no argument covers this kind of query"
        return next((str(place) for feature, place in features.items() if feature not in self.features), None)
