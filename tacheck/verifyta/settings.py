"""What verifyta's flags ask for."""

from __future__ import annotations

from dataclasses import dataclass

from tacheck.query.options import Options


@dataclass(frozen=True)
class Statistics:
    """The flags for statistical queries. None stands for UPPAAL's default."""

    alpha: float | None = None
    beta: float | None = None
    epsilon: float | None = None
    lower_delta: float | None = None
    upper_delta: float | None = None
    u0: float | None = None
    u1: float | None = None
    discretization: float | None = None
    histogram_bar_width: float | None = None
    histogram_bar_count: int | None = None


@dataclass(frozen=True)
class Settings:
    """Traces go to files if there is a prefix for their names, and else to stderr."""

    options: Options
    statistics: Statistics
    xtr_prefix: str | None
    xml_prefix: str | None
    is_symbolic: bool
    has_summary: bool
