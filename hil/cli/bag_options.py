"""Options of the commands that read a recording."""

import json
from typing import Annotated, Any

from typer import Option

Scenario = Annotated[str | None, Option("--scenario", metavar="SCENARIO", help="A path or a shipped name.")]
Scan = Annotated[str | None, Option("--scan", metavar="TOPIC", help="The scan topic, where there are several.")]
Pose = Annotated[str | None, Option("--pose", metavar="TOPIC", help="The pose topic, or tf, or none.")]
Start = Annotated[str | None, Option("--start", metavar="TIME", help="Begin this long after the first scan.")]
Until = Annotated[str | None, Option("--until", metavar="TIME", help="End this long after the first scan.")]


def settings(overrides: list[str] | None, **sections: dict[str, Any]) -> list[str]:
    """`--set`s, followed by those that the options which were given stand for."""
    return (overrides or []) + [
        f"{section}.{key}={json.dumps(value, default=str, ensure_ascii=False)}"
        for section, values in sections.items()
        for key, value in values.items()
        if value is not None
    ]
