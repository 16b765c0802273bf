"""SVG written directly, for pictures that need no layout; and the way from SVG to other formats."""

from __future__ import annotations

import math
import re
from html import escape
from pathlib import Path

from tacheck.render.lettering import FONT, INK, printable

_SHARPNESS = 2  # pixels for each of the SVG's, which is enough for a slide
_MOST_PIXELS, _LONGEST_SIDE = 60e6, 30_000
_FAMILY, _FONT_FILES = "DejaVu Sans", {"": "DejaVuSans.ttf", "B": "DejaVuSans-Bold.ttf"}
_SHRINK = 0.88  # that font is wider than Helvetica, for which the pictures are laid out


def converted(svg: str, format_: str) -> bytes:
    """The picture as svg, png or pdf. The last two are set in matplotlib's font, which every machine then has."""
    if format_ == "svg":
        return svg.encode()
    from matplotlib import get_data_path

    fonts = {style: str(Path(get_data_path(), "fonts", "ttf", name)) for style, name in _FONT_FILES.items()}
    size = re.search(r'<svg[^>]* width="([0-9.]+)(pt)?" height="([0-9.]+)', svg)
    assert size
    wide, high = (float(side) * (4 / 3 if size[2] else 1) for side in (size[1], size[3]))

    def in_that_font(tag: re.Match[str]) -> str:
        smaller = re.sub(r'(?<=font-size=")[0-9.]+', lambda size: f"{float(size[0]) * _SHRINK:.2f}", tag[0])
        rest = re.sub('^<text| (font-family|xml:space)="[^"]*"', "", smaller)
        return f'<text font-family="{_FAMILY}" xml:space="preserve"{rest}'

    svg = re.sub("<text [^>]*>", in_that_font, svg)
    if format_ == "png":
        from resvg_py import svg_to_bytes

        scale = min(_SHARPNESS, math.sqrt(_MOST_PIXELS / (wide * high)), _LONGEST_SIDE / max(wide, high))
        return svg_to_bytes(svg, zoom=scale, dpi=96, font_files=list(fonts.values()))
    from fpdf import FPDF

    page = FPDF(unit="pt", format=(wide, high))
    for style, file in fonts.items():
        page.add_font(_FAMILY, style, file)
    page.add_page()
    page.image(re.sub("(?s)<title>.*?</title>", "", svg).encode(), 0, 0, wide, high)
    return bytes(page.output())


def _escaped(value: object) -> str:
    return f"{round(value, 1):g}" if isinstance(value, float) else escape(printable(str(value)))


class Canvas:
    """Later elements cover earlier ones. In attribute names `_` stands for `-`, and a last one is dropped."""

    def __init__(self) -> None:
        self._elements: list[str] = []

    def _add(self, tag: str, content: str, attributes: dict[str, object]) -> None:
        spelled = (f'{name.rstrip("_").replace("_", "-")}="{_escaped(value)}"' for name, value in attributes.items())
        self._elements.append(f"<{tag} {' '.join(spelled)}>{content}</{tag}>")

    def shape(self, tag: str, tooltip: str = "", **attributes: object) -> None:
        self._add(tag, f"<title>{_escaped(tooltip)}</title>" if tooltip else "", attributes)

    def text(self, x: float, y: float, text: str, size: int = 11, fill: str = INK, **attributes: object) -> None:
        self._add("text", _escaped(text), {"x": x, "y": y, "font_size": size, "fill": fill, **attributes})

    def svg(self, title: str, width: float, height: float) -> str:
        size = f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}"'
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{FONT}" xml:space="preserve">',
            f"<title>{_escaped(title)}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *self._elements,
            "</svg>\n",
        ]
        return "\n".join(lines)
