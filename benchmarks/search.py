"""The evidence behind docs/search.md and docs/reports.md. Name the parts to run, or none for all.

falsify  episodes to the first failure on three planted bugs, beside random search (a few minutes)
compare  how often an agent regresses against itself, and how often a real fall is seen (a few minutes)
sweep    two local processes beside one
report   the page for 10,000 episodes: its size, and the time to open it in Chromium
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import hil
from hil.runner.run import Run
from hil.scenario.loading import load
from hil.search import saving
from hil.search.compare import compare as compared
from hil.search.falsify import search
from hil.verdict.rates import lower_bound

ROOT = Path(__file__).parent.parent
PLANTED = ROOT / "fixtures" / "search"
SEEDS = range(20)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "hil", *map(str, arguments)], capture_output=True, check=False)
    assert done.returncode < 2, done.stderr
    return time.perf_counter() - start


def falsify(sample: int = 5000) -> None:
    for bug in ("braking", "post", "dither"):
        loaded = load(PLANTED / f"{bug}.scenario.yaml")
        failed = [[each.failed for each in hil.run(loaded, seed=seed, episodes=sample).episodes] for seed in SEEDS]
        # A seed with no failure counts as the sample's size, which favours random search.
        random = statistics.median([*flags, True].index(True) + 1 for flags in failed)
        hits, total = sum(map(sum, failed)), sample * len(SEEDS)
        found = [search(Run(loaded, seed=seed), 10_000) for seed in SEEDS]
        guided, reproduced = statistics.median(each.episodes for each in found), 0
        for each in found:
            with scratch() as folder:
                kept = each.failure and saving.keep(each, each.failure, folder / "found.scenario.yaml")
                reproduced += bool(kept) and hil.run(folder / "found.scenario.yaml").verdict == "fail"
        print(
            f"{bug:8} fails {hits} in {total:,} (at most {1000 - 1000 * lower_bound(total - hits, total, 0.95):.2f} "
            f"in 1,000); median episodes: random {random:g}, falsify {guided:g} ({random / guided:.0f}×, worst "
            f"{max(each.episodes for each in found)}); {reproduced} of {len(found)} saved scenarios fail"
        )


def compare(trials: int = 2000, pairs: int = 50) -> None:
    def runs(seeds: range, longest: float) -> Iterator[hil.Result]:
        changes = {"faults.command_latency.delay": [0.3, longest], "contracts.clearance.at_least": 0.01}
        loaded = load(PLANTED / "wall.scenario.yaml", changes | {"contracts.distance.at_most": 3}).counted(pairs)
        for seed in seeds:
            result = Run(loaded, seed=seed).execute()
            yield replace(result, episodes=[replace(each, trace=None) for each in result.episodes])

    ours = list(runs(range(2 * trials), 0.7))
    for tolerance in (0.02, 0):
        alarms = sum(bool(compared(a, b, tolerance).regressions) for a, b in zip(ours[::2], ours[1::2], strict=True))
        print(f"itself on other seeds, tolerance {tolerance:.0%}: {alarms} of {trials} regress ({alarms / trials:.1%})")
    worse = list(runs(range(200), 0.8))
    seen = sum(bool(compared(a, b).regressions) for a, b in zip(ours, worse, strict=False))
    rates = [statistics.mean(each.failed for run in side for each in run.episodes) for side in (ours[:200], worse)]
    print(f"collisions up from {rates[0]:.0%} to {rates[1]:.0%}, {pairs} pairs: seen in {seen} of {len(worse)}")


def sweep() -> None:
    def timed(workers: int) -> float:
        with scratch() as out:
            return seconds(
                "sweep", "pillars", "--seeds", "0..15", "--episodes", 600, "--workers", workers, "--out", out
            )

    one, two = map(statistics.median, zip(*[(timed(1), timed(2)) for _ in range(3)], strict=True))
    print(f"16 jobs of 600 episodes: one process {one:.1f} s, two {two:.1f} s ({one / two:.2f}×)")


def report() -> None:
    sys.path.append(str(ROOT))
    from tests.report.browser import chromium, opened

    faults = "faults={lidar_noise: {sigma: 3cm}, command_latency: {delay: 0.7s}, lidar_blocked: {width: 25deg}}"
    run = ("run", "pillars", "--episodes", 10_000, "--set", faults)
    with scratch() as out, chromium() as browser:
        bare, full = seconds(*run), seconds(*run, "--out", out)
        times = []
        for _ in range(5):
            start = time.perf_counter()
            page, _ = opened(browser, out / "report.html")
            page.screenshot()
            times.append(time.perf_counter() - start)
            page.close()
        sizes = [(out / name).stat().st_size / 1e6 for name in ("report.html", "1.run.npz")]
        print(f"page {sizes[0]:.2f} MB, drawn in {statistics.median(times):.2f} s, worst {max(times):.2f}")
        print(f"saved run {sizes[1]:.0f} MB; hil run takes {bare:.1f} s, and {full:.1f} s with --out")


if __name__ == "__main__":
    for part in (falsify, compare, sweep, report):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
