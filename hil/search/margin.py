"""How far one setting can go before the contracts stop holding.

Every value meets the same episodes. The margin ends at the first value that does not pass, counted from the
start of the range, so a later value that happens to hold again never widens it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hil import units
from hil.episode import Episode
from hil.errors import InputError
from hil.rigs import rig_type
from hil.runner.run import Run
from hil.search.runs import finished
from hil.search.setting import Setting
from hil.verdict import rates
from hil.verdict.amount import Amount
from hil.verdict.contract import Contract, Evidence, Finding, Verdict, worst
from hil.verdict.contracts import margin as contract_kind
from hil.verdict.per_decision import PerDecision
from hil.verdict.rate import Rate
from hil.verdict.result import Result, counted
from hil.verdict.section import with_implied

FORMAT = 1
POINTS = 21
_RESAMPLES = 200


class Reading(NamedTuple):
    """One contract at one value. `low` and `high` are each a one-sided 95% bound on `value`."""

    verdict: Verdict
    sentence: str
    value: float | None
    low: float | None
    high: float | None


class Point(NamedTuple):
    value: float
    verdict: Verdict
    # Inconclusive also where other episodes could well have given the other verdict.
    firm: Verdict
    episodes: int
    contracts: dict[str, Reading]


@dataclass
class Margin:
    run: Run
    setting: Setting
    first: float
    last: float
    # From `first` towards `last`.
    curve: list[Point] = field(default_factory=list)
    contracts: dict[str, Contract] = field(default_factory=dict)
    agent: str = ""
    notes: list[str] = field(default_factory=list)
    # Why the search was cut short. It then has a curve, but no margin.
    error: str = ""

    def edge(self, good: Callable[[Point], bool]) -> tuple[float | None, float | None]:
        """The last value up to which every point is good, and the next."""
        values: list[float | None] = [None, *(point.value for point in self.curve), None]
        index = next((index for index, point in enumerate(self.curve) if not good(point)), len(self.curve))
        return values[index], values[index + 1]

    @property
    def margin(self) -> float | None:
        return self.edge(_passes)[0]

    @property
    def stops_at(self) -> float | None:
        """The first value that does not pass."""
        return self.edge(_passes)[1]

    def run_at(self, value: float, **changes: Any) -> Result:
        override = self.setting.override(value)
        try:
            return finished(replace(self.run, loaded=self.run.loaded.overridden([override]), **changes))
        except InputError as error:
            advice = " Narrow the range." * bool(self.curve)
            raise InputError(f"at {override}: {error}{advice}") from error

    def measure(self, value: float) -> None:
        result = self.run_at(value)
        contracts = with_implied(self.run.scenario.contracts, self.run.rig, result.record["period"])
        self.contracts, self.agent = contracts, result.agent
        self.notes = self.notes if self.curve else result.notes
        episodes = counted(result.episodes)
        readings = {
            each.name: _reading(each, contracts[each.name], episodes, result.record["sequential"])
            for each in result.contracts
            if each.verdict != "skipped"
        }
        firm = worst(_firm(reading, contracts[name]) for name, reading in readings.items())
        self.curve.append(Point(value, result.verdict, "fail" if result.crashes else firm, len(episodes), readings))
        self.curve.sort(key=lambda point: point.value, reverse=self.first > self.last)

    def close_in(self, good: Callable[[Point], bool], share: float) -> None:
        """Until the edge is known to `share` of its distance from the start, and a fifth of that of the range."""
        width = abs(self.last - self.first)
        while True:
            before, after = self.edge(good)
            if before is None or after is None:
                return
            gap = abs(after - before)
            enough = share * min(max(abs(before - self.first), width / 100), width / 5)
            if gap <= max(enough, self.setting.whole):
                return
            digits = 0 if self.setting.whole else -math.floor(math.log10(gap / 4))
            self.measure(round((before + after) / 2, digits))

    def as_dict(self) -> dict[str, Any]:
        stop = self.stops_at
        beyond = self.curve[[point.value for point in self.curve].index(stop) :] if stop is not None else []
        return {
            "format": FORMAT,
            "scenario": self.run.scenario.name,
            "agent": self.agent,
            "rig": self.run.target,
            "seed": self.run.seed,
            "key": self.setting.key,
            "dimension": self.setting.dimension,
            "range": [self.first, self.last],
            "margin": self.margin,
            "stops_at": stop,
            "low": self.edge(_firmly_passes)[0],
            "high": self.edge(_may_pass)[1],
            "holds_again": [point.value for point in beyond if _passes(point)],
            "limits": {name: {"dimension": each.dimension, **each.limits} for name, each in self.contracts.items()},
            "curve": [
                point._asdict() | {"contracts": {name: each._asdict() for name, each in point.contracts.items()}}
                for point in self.curve
            ],
            "notes": self.notes,
        } | ({"error": self.error, **dict.fromkeys(("margin", "stops_at", "low", "high"))} if self.error else {})


def _passes(point: Point) -> bool:
    return point.verdict == "pass"


def _firmly_passes(point: Point) -> bool:
    return point.firm == "pass"


def _may_pass(point: Point) -> bool:
    return point.firm != "fail"


def prepare(run: Run, vary: str) -> Margin:
    """A margin with nothing measured yet."""
    try:
        key, first, last = contract_kind.Vary.parse(vary)
    except ValueError as error:
        raise InputError(f"--vary {vary}: {error}") from error
    if rig_type(run.rig).real_time:
        raise InputError("a margin drives the robot until it fails. Keep it to a simulator, as with `rigs: [sim]`.")
    contracts = run.scenario.contracts
    nested = [name for name, each in contracts.items() if each.judged_by]
    loaded = run.loaded.overridden([f"contracts.{name}=null" for name in nested])
    if nested and not any(each.applies_to(run.rig) for each in loaded.scenario.contracts.values()):
        loaded = loaded.overridden(["contracts.collision_rate={at_most: 0, rigs: null}"])
    setting = Setting.of(loaded, key, [first, last])
    plain = replace(run, loaded=loaded, watchers=(), finished=(), progress=None)
    return Margin(plain, setting, units.parse(first, setting.dimension), units.parse(last, setting.dimension))


def find(
    margin: Margin,
    points: int = POINTS,
    limit: float | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Margin:
    """With a `limit`, that value is among those tried, and the curve ends at its first firm failure."""
    grid = np.linspace(margin.first, margin.last, points).round(0 if margin.setting.whole else 12).tolist()
    values = sorted({*grid, grid[0] if limit is None else limit}, reverse=margin.first > margin.last)
    for done, value in enumerate(values):
        if progress:
            progress(done, len(values))
        margin.measure(value)
        if limit is not None and not _may_pass(margin.curve[-1]):
            break
    # The outer two first: they may turn up an earlier failure, which moves the margin.
    margin.close_in(_firmly_passes, 0.05)
    margin.close_in(_may_pass, 0.05)
    margin.close_in(_passes, 0.01)
    return margin


def judge_contract(run: Run, name: str, result: Result) -> Finding:
    """Judges a `margin` contract, and leaves its curve in the result."""
    contract = run.scenario.contracts[name]
    assert isinstance(contract, contract_kind.Margin)
    margin = prepare(run, contract.vary)
    setting, [side] = margin.setting, contract.limits
    try:
        limit = units.parse(contract.written, setting.dimension)
    except ValueError as error:
        raise InputError(f"contracts.{name}.{side}: {error}") from error
    find(margin, contract.points, limit, run.progress)
    result.extras.setdefault("margins", {})[name] = margin.as_dict()
    on_the_way = [
        point for point in margin.curve if min(margin.first, limit) <= point.value <= max(margin.first, limit)
    ]
    if margin.margin is None:
        found = f"the contracts do not hold even at {setting.key} = {setting.show(margin.first)}"
    else:
        found = f"{setting.key} holds as far as {setting.show(margin.margin)}"
        found += ", the end of the range" * (margin.stops_at is None)
    needs = f"needs {side.replace('_', ' ')} {setting.show(limit)}"
    return Finding(name, worst(point.verdict for point in on_the_way), f"{found}; {needs}", margin.margin)


def _reading(finding: Finding, contract: Contract, episodes: Sequence[Episode], sequential: bool) -> Reading:
    low = high = value = finding.value
    if value is None or not math.isfinite(value):
        return Reading(finding.verdict, finding.sentence, None, None, None)
    if isinstance(contract, Rate):
        hits, total = round(value * len(episodes)), len(episodes)
        low = rates.lower_bound(hits, total, 0.95, sequential)
        high = 1 - rates.lower_bound(total - hits, total, 0.95, sequential)
    elif isinstance(contract, Amount) and contract.statistic != "worst" and not _on_decisions(contract):
        low, high = _bootstrap(finding, contract, episodes)
        low, high = min(low, value), max(high, value)
    return Reading(finding.verdict, finding.sentence, value, low, high)


def _on_decisions(contract: Amount) -> bool:
    """Those of one episode, or of one machine's load, are too alike to be resampled."""
    return contract.timed or isinstance(contract, PerDecision)


def _bootstrap(finding: Finding, contract: Amount, episodes: Sequence[Episode]) -> list[float]:
    # Of two limits, the one that the value comes from.
    side = next(
        side
        for side, limit in contract.limits.items()
        if contract.judge_side(finding.name, side, limit, Evidence(episodes)).verdict == finding.verdict
    )
    values, _ = contract.samples(finding.name, contract.counted_for(side, episodes))
    values, random = values[~np.isnan(values)], np.random.default_rng(0)
    again = [contract.summary(random.choice(values, len(values))) for _ in range(_RESAMPLES)]
    bounds: list[float] = np.percentile(again, [5, 95]).tolist()
    return bounds


def _firm(reading: Reading, contract: Contract) -> Verdict:
    """A rate's verdict already allows for chance; that on an amount does not."""
    if isinstance(contract, Rate) or reading.low is None or reading.high is None:
        return reading.verdict
    unsure = any(reading.low + 1e-9 < limit < reading.high - 1e-9 for limit in contract.limits.values())
    return "inconclusive" if unsure else reading.verdict
