"""Immutable tree nodes that are cheap to define.

A frozen dataclass generates and compiles its methods. With a hundred kinds of node, that makes a small check a quarter
slower, so nodes share these methods instead.
"""

from typing import Any, ClassVar, Self, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
class Record:
    """Like a frozen dataclass with eq=False: two nodes are the same only if they are one object."""

    __match_args__: ClassVar[tuple[str, ...]] = ()
    _required: ClassVar[int] = 0  # how many fields, from the first, have no default

    def __init_subclass__(cls) -> None:
        cls.__match_args__ = (*cls.__match_args__, *cls.__annotations__)  # type: ignore[misc]
        cls._required = sum(not hasattr(cls, name) for name in cls.__match_args__)

    def __init__(self, *values: object, **named: object):
        names = self.__match_args__
        self.__dict__.update(zip(names, values))  # noqa: B905, since passing keywords doubles the time
        if named or not self._required <= len(values) <= len(names):
            missing = set(names[len(values) : self._required]) - named.keys()
            if missing or len(values) > len(names) or named.keys() - names[len(values) :]:
                given = f"{len(values)} values and {list(named)}"
                raise TypeError(f"{type(self).__name__} has the fields {names}, but was given {given}")
            self.__dict__.update(named)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if name != "span")
        return f"{type(self).__name__}({', '.join(shown)})"

    def but(self, **changes: Any) -> Self:
        values = [changes.pop(name) if name in changes else getattr(self, name) for name in self.__match_args__]
        return type(self)(*values, **changes)
