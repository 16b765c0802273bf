"""The parameters of statistical queries."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace

from tacheck.errors import InvalidError


@dataclass(frozen=True)
class Sampling:
    """As the user gives them. None leaves one to the model's XML, and then to UPPAAL's default."""

    alpha: float | None = None
    beta: float | None = None
    epsilon: float | None = None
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
                shown = name.rpartition("_")[2]
                raise InvalidError(f"{shown} must be at least {low:g} and below {high:g}, not {value!r}")
        if self.runs is not None and not (isinstance(self.runs, int) and 0 < self.runs < 2**62):
            raise InvalidError(f"runs must be a whole number above 0, not {self.runs!r}")

    @staticmethod
    def of(*, delta: float | None = None, **given: float | str | None) -> Sampling:
        return Sampling(lower_delta=delta, upper_delta=delta, **given)  # type: ignore[arg-type]

    def with_saved(self, options: Mapping[str, str]) -> Sampling:
        """`options` are those of an XML file, under the names of verifyta's flags."""
        settings = self
        for field in fields(self):
            saved = options.get(f"--{field.name.replace('_', '-')}")
            if field.name in PARAMETERS and saved is not None and getattr(self, field.name) is None:
                value: float | str = saved
                with suppress(ValueError):  # then the text is named in the error
                    value = float(saved)
                try:
                    settings = replace(settings, **{field.name: value})  # type: ignore[arg-type]
                except InvalidError as error:
                    raise InvalidError(f"in the options saved with the model, {error.message}") from None
        return settings

    def __getitem__(self, name: str) -> float:
        value: float | None = getattr(self, name)
        return PARAMETERS[name][2] if value is None else value


# The least value, the first that is too large, and the default
PARAMETERS = {
    "alpha": (1e-12, 1, 0.05),
    "beta": (1e-12, 1, 0.05),
    "epsilon": (1e-9, 1, 0.05),
    "lower_delta": (1e-9, 1, 0.01),
    "upper_delta": (1e-9, 1, 0.01),
    "u0": (1e-9, 1, 0.9),
    "u1": (1 + 1e-9, 1e9, 1.1),
}
