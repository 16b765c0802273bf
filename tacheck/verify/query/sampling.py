"""The parameters of statistical queries."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from tacheck.base.errors import InvalidError
from tacheck.language.syntax.nodes import Option


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """As the user gives them. None leaves one to the model's XML, and then to UPPAAL's default."""

    alpha: float | None = None
    beta: float | None = None
    epsilon: float | None = None
    delta: float | None = None  # for both of the next two
    lower_delta: float | None = None
    upper_delta: float | None = None
    u0: float | None = None
    u1: float | None = None
    runs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name, (low, high, _) in PARAMETERS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | float) and low <= value < high):
                raise InvalidError(f"{name} must be at least {low:g} and below {high:g}, not {value!r}")
        if self.runs is not None and not (isinstance(self.runs, int) and 0 < self.runs < 2**62):
            raise InvalidError(f"runs must be a whole number above 0, not {self.runs!r}")
        if self.scheduler is not None and not isinstance(self.scheduler, str):
            raise InvalidError(f"scheduler must be an address, not {self.scheduler!r}")

    def _given(self, name: str) -> float | None:
        value: float | None = getattr(self, name)
        return self.delta if value is None and name.endswith("_delta") else value

    def with_saved(self, options: Mapping[str, Option]) -> Sampling:
        """`options` are those of an XML file, under the names of verifyta's flags."""
        settings = self
        for name in PARAMETERS:
            if (saved := options.get(f"--{name.replace('_', '-')}")) is not None and self._given(name) is None:
                value: float | str = saved.value
                with suppress(ValueError):  # then the text is named in the error
                    value = float(saved.value)
                try:
                    settings = replace(settings, **{name: value})  # type: ignore[arg-type]
                except InvalidError as error:
                    raise InvalidError(error.message, saved.span) from None
        return settings

    def __getitem__(self, name: str) -> float:
        return self._given(name) or PARAMETERS[name][2]


# The least value, the first that is too large, and the default
PARAMETERS = {
    "alpha": (1e-12, 1, 0.05),
    "beta": (1e-12, 1, 0.05),
    "epsilon": (1e-9, 1, 0.05),
    "delta": (1e-9, 1, 0.01),
    "lower_delta": (1e-9, 1, 0.01),
    "upper_delta": (1e-9, 1, 0.01),
    "u0": (1e-9, 1, 0.9),
    "u1": (1 + 1e-9, 1e9, 1.1),
}
