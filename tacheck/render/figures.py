"""matplotlib's figures as the bytes of a file. No window opens, and the caller's own settings are left alone."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tacheck.render.lettering import GREY, INK

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_FORMATS = ("svg", "png", "pdf")
PHONE_INCHES = 3.7  # the width at which a plot keeps its size on a telephone
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' text stays text, dollar signs and all
    "text.usetex": False,
    "text.color": INK,
    "font.size": 9,
    "axes.edgecolor": GREY,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 12),
    "legend.frameon": False,
    "svg.hashsalt": "tacheck",  # with no date, the same figure gives the same bytes
}
_NO_DATE: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def plotted(draw: Callable[[Figure], None], format_: str) -> bytes:
    """`draw` fills an empty figure, and gives it its size. Pass users' text through `lettering.printable`."""
    from matplotlib import style
    from matplotlib.figure import Figure

    out = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # it is drawn as a box
        figure = Figure(layout="constrained")
        draw(figure)
        figure.savefig(out, format=format_, dpi=150, metadata=_NO_DATE.get(format_))
    return out.getvalue()
