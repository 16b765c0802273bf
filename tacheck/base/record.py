"""Immutable tree nodes that are cheap to define.

A frozen dataclass generates and compiles five methods, which takes about a millisecond. With a hundred kinds of
node that would be a tenth of a second before any model is read, so nodes share these methods instead.
"""

from typing import Any, ClassVar, Self, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
class Record:
    """Like a frozen dataclass with eq=False: two nodes are the same only if they are one object."""

    __match_args__: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls.__match_args__ = (*cls.__match_args__, *cls.__annotations__)  # type: ignore[misc]

    def __init__(self, *values: object, **named: object):
        fields = self.__dict__
        fields.update(zip(self.__match_args__, values))  # noqa: B905, since passing keywords doubles the time
        if named:
            fields.update(named)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if name != "span")
        return f"{type(self).__name__}({', '.join(shown)})"

    def but(self, **changes: Any) -> Self:
        return type(self)(**{**{name: getattr(self, name) for name in self.__match_args__}, **changes})
