from collections.abc import Mapping, Sequence
from typing import Any

from hil.report.section import Chart, Series
from hil.report.topics.scale import Scale

_CURVES = {"success_rate": "share", "return": "number"}


def charts(curves: Mapping[str, Sequence[Mapping[str, Any]]]) -> list[Chart]:
    """`curves` holds each training's `learning_curve`, one row for each evaluation, by the training's name."""
    found = []
    for key, dimension in _CURVES.items():
        y = Scale.of(dimension, [])
        series = [
            Series(name, [row["steps"] for row in rows], y(row.get(key) for row in rows))
            for name, rows in curves.items()
            if rows
        ]
        if series:
            found.append(Chart(f"Learning: {key} in evaluation", "steps", y.label(key), series))
    return found
