"""A chart as SVG that stands alone, and takes its colours from a page that holds it."""

import math
from collections.abc import Iterator
from itertools import groupby, pairwise
from xml.etree.ElementTree import Element, SubElement, tostring

from hil.report.section import Chart, Series
from hil.report.text import printable

_WIDTH, _HEIGHT = 520, 270
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 506, 34, 226
# Told apart with any kind of colour vision.
_COLOURS = ("#2b7bba", "#e0820b", "#1a9a78", "#b05fa8", "#56b4e9", "#c2452d", "#8a8a2a", "#7a7f87")
_VERDICTS = {"pass": "#1a8f5a", "fail": "#d8372f", "error": "#d8372f", "inconclusive": "#d99100"}


class _Axis:
    def __init__(self, values: list[float], start: int, end: int, log: bool = False, pad: float = 0.0) -> None:
        self._log, self._start, self._end = log, start, end
        finite = [self._warp(value) for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        room = (high - low) * pad if high - low > 1e-9 * max(abs(high), 1e-3) else abs(high) / 10 or 1.0
        self._low, self._high = max(low - room, 0) if low >= 0 and not log else low - room, high + room

    def _warp(self, value: float) -> float:
        return math.log10(max(value, 1e-300)) if self._log else value

    def __call__(self, value: float) -> float:
        share = (self._warp(value) - self._low) / (self._high - self._low)
        return round(self._start + share * (self._end - self._start), 1)

    def ticks(self) -> list[float]:
        if self._log:
            decades = range(math.floor(self._low), math.ceil(self._high) + 1)
            steps = (1,) if len(decades) > 4 else (1, 2, 5)
            ticks = [step * 10.0**decade for decade in decades for step in steps]
            return [tick for tick in ticks if self._low <= math.log10(tick) <= self._high]
        rough = (self._high - self._low) / 6
        step = next(each for factor in (1, 2, 5, 10) if (each := factor * 10 ** math.floor(math.log10(rough))) >= rough)
        return [count * step for count in range(math.ceil(self._low / step), math.floor(self._high / step + 1e-9) + 1)]


def as_svg(chart: Chart) -> str:
    bars = chart.kind == "bars"
    xs = [value for series in chart.series for value in series.x]
    ys = [value for series in chart.series for value in (*series.y, *series.low, *series.high)]
    x = _Axis([*xs, *chart.x_marks.values()], _LEFT + 6, _RIGHT - 6, chart.log_x)
    y = _Axis([*ys, *chart.y_marks.values(), *[0.0] * bars], _BOTTOM, _TOP, pad=0.06)
    named = chart.series if len(chart.series) > 1 else []
    columns = max(min((_RIGHT - _LEFT) // (30 + 7 * max((len(each.name) for each in named), default=0)), 4), 1)
    height = _HEIGHT + 17 * math.ceil(len(named) / columns)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {_WIDTH} {height}", role="img")
    svg.attrib |= {"font-family": "system-ui, sans-serif", "font-size": "12", "fill": "currentColor"}
    _add(svg, "title", chart.title)
    _add(svg, "rect", width=_WIDTH, height=height, rx=6, style="fill: var(--card, #fff)")
    _add(svg, "text", chart.title, x=8, y=17, font_weight=600, font_size=13)
    _frame(svg, chart, x, y)
    for index, series in enumerate(chart.series):
        colour = _COLOURS[index % len(_COLOURS)]
        dashes = "6 3" if index // len(_COLOURS) % 2 else "none"
        if bars:
            _bars(svg, series, x, y, colour)
        else:
            _line(svg, series, x, y, colour, dashes)
        if named:
            left, top = _LEFT + index % columns * (_RIGHT - _LEFT) // columns, _HEIGHT + 6 + 17 * (index // columns)
            _add(svg, "path", d=f"M{left} {top - 4}h16", stroke=colour, stroke_width=3, stroke_dasharray=dashes)
            _add(svg, "text", series.name, x=left + 21, y=top)
    _marks(svg, chart, x, y)
    return tostring(svg, "unicode")


def _add(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    element = SubElement(parent, tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()})
    element.text = printable(text)
    return element


def _frame(svg: Element, chart: Chart, x: _Axis, y: _Axis) -> None:
    grid = "".join(f"M{_LEFT} {y(tick)}H{_RIGHT}" for tick in y.ticks())
    _add(svg, "path", d=grid, stroke="currentColor", opacity=0.1)
    notches = "".join(f"M{x(tick)} {_BOTTOM}v4" for tick in x.ticks())
    _add(svg, "path", d=f"M{_LEFT} {_BOTTOM}H{_RIGHT}{notches}", stroke="currentColor", opacity=0.45)
    labels = _add(svg, "g", opacity=0.7, text_anchor="middle")
    for tick in x.ticks():
        _add(labels, "text", _number(tick), x=x(tick), y=_BOTTOM + 17)
    for tick in y.ticks():
        _add(labels, "text", _number(tick), x=_LEFT - 6, y=y(tick) + 4, text_anchor="end")
    _add(labels, "text", chart.x_label, x=(_LEFT + _RIGHT) // 2, y=_BOTTOM + 35)
    _add(labels, "text", chart.y_label, transform=f"translate(14 {(_TOP + _BOTTOM) // 2}) rotate(-90)")


def _number(value: float) -> str:
    return f"{value / 1000:g}k" if abs(value) >= 10_000 else f"{value:g}"


def _runs(*columns: list[float]) -> Iterator[list[tuple[float, ...]]]:
    """The stretches of rows in which every value is finite."""
    for finite, rows in groupby(zip(*columns, strict=False), lambda row: all(map(math.isfinite, row))):
        if finite:
            yield list(rows)


def _line(svg: Element, series: Series, x: _Axis, y: _Axis, colour: str, dashes: str) -> None:
    for run in _runs(series.x, series.low, series.high):
        outline = [(at, low) for at, low, _ in run] + [(at, high) for at, _, high in reversed(run)]
        _add(svg, "polygon", points=" ".join(f"{x(a)},{y(b)}" for a, b in outline), fill=colour, opacity=0.16)
    for run in _runs(series.x, series.y):
        points = " ".join(f"{x(a)},{y(b)}" for a, b in run)
        _add(svg, "polyline", points=points, fill="none", stroke=colour, stroke_width=1.8, stroke_dasharray=dashes)
    if series.verdicts or len(series.x) <= 25:
        for at, value, verdict in zip(series.x, series.y, series.verdicts or [""] * len(series.x), strict=True):
            if math.isfinite(value):
                dot = _add(svg, "circle", cx=x(at), cy=y(value), r=3, fill=_VERDICTS.get(verdict, colour))
                _add(dot, "title", f"{series.name}: {value:.4g} at {at:.4g} {verdict}".strip())


def _bars(svg: Element, series: Series, x: _Axis, y: _Axis, colour: str) -> None:
    for (left, right), count in zip(pairwise(series.x), series.y, strict=True):
        if count:
            # A single slow decision among a million is the one to see.
            top, width = min(y(count), y(0) - 1.5), round(max(x(right) - x(left) - 1, 1), 1)
            bar = _add(svg, "rect", x=x(left), y=top, width=width, height=round(y(0) - top, 1), fill=colour)
            _add(bar, "title", f"{count:g} from {left:.3g} to {right:.3g}")


def _marks(svg: Element, chart: Chart, x: _Axis, y: _Axis) -> None:
    dashed = {"stroke": "currentColor", "stroke_dasharray": "4 3", "opacity": 0.6}
    for row, (label, value) in enumerate(chart.x_marks.items()):
        _add(svg, "path", "", d=f"M{x(value)} {_TOP - 6}V{_BOTTOM}", **dashed)
        side, shift = ("end", -5) if x(value) > _WIDTH * 0.7 else ("start", 5)
        _add(svg, "text", label, x=x(value) + shift, y=_TOP + 2 + 14 * row, text_anchor=side, font_size=11)
    for label, value in chart.y_marks.items():
        _add(svg, "path", "", d=f"M{_LEFT} {y(value)}H{_RIGHT}", **dashed)
        _add(svg, "text", label, x=_RIGHT, y=y(value) - 5, text_anchor="end", font_size=11)
