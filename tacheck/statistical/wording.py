"""Estimates in words."""

import math

from tacheck.verify.result import Estimate


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def interval_text(estimate: Estimate) -> str:
    """With about three digits of its width, and rounded outwards."""
    value, low, high = estimate.value, estimate.low, estimate.high
    if low is None or high is None:
        return f"{value:.6g}, with no interval from one run"
    if not high - low > 1e-9 * abs(value):
        return f"{value:.9g} in every run"
    digits = 2 - math.floor(math.log10(high - low))
    if not -6 < digits < 12:
        return f"{value:.4g}, in [{low:.4g}, {high:.4g}] with {percent(estimate.confidence)} confidence"
    scale = 10.0**digits
    shown = (round(value * scale), math.floor(low * scale), math.ceil(high * scale))
    middle, first, last = (f"{number / scale:.{max(digits, 0)}f}" for number in shown)
    return f"{middle}, in [{first}, {last}] with {percent(estimate.confidence)} confidence"
