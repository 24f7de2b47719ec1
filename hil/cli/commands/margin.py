from typing import Annotated

from typer import Argument, Exit, Option

from hil.cli import options


def command(
    scenario: Annotated[str, Argument(metavar="SCENARIO", help="A path or a shipped name.")],
    vary: Annotated[str, Option("--vary", metavar="KEY=LOW..HIGH", help="The setting, from mild to harsh.")],
    agent: options.Agent = None,
    on: options.On = None,
    episodes: options.Episodes = None,
    seed: options.Seed = 0,
    overrides: options.Set = None,
    points: Annotated[int, Option("--points", min=2, max=1000, help="Evenly spaced values to try first.")] = 21,
    out: options.Out = None,
    json: options.Json = False,
) -> None:
    """Find how far a setting can go before the contracts stop holding."""
    from hil.cli.findings import searching, tell
    from hil.report.topics.margin import section
    from hil.runner.run import Run
    from hil.scenario.loading import load
    from hil.search.margin import find, prepare

    margin = prepare(Run(load(scenario, overrides or ()), agent, on, episodes, seed), vary)
    with searching(margin.setting.key, out) as progress:
        found = find(margin, points, progress=progress).as_dict()
        shown = section(found, margin.curve[0].verdict)
        if out:
            from hil.report import folder
            from hil.report.tape import Taper

            # The two runs on either side of the edge.
            edge = [value for value in (margin.stops_at, margin.margin) if value is not None]
            results = [margin.run_at(value, watchers=[Taper()]) for value in edge]
            for result, value in zip(results, edge, strict=True):
                result.scenario += f" at {margin.setting.show(value)}"
            folder.write(out, results, [shown])
    tell(shown, [found], json)
    raise Exit(int(margin.margin is None))
