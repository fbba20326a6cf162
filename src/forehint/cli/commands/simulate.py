"""`forehint simulate`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from forehint.cli.output import AsJson
from forehint.cli.simulate_agents import run_agents
from forehint.cli.simulate_users import run_users


def run(
    scenario: Annotated[
        str,
        typer.Argument(
            metavar="SCENARIO",
            help="Simulated users: maze, doorman, folders or demo. Learning agents: t-maze, t-maze:LENGTH, corridors,"
            " a .pomdp file or a Gymnasium id.",
        ),
    ],
    care: Annotated[
        str, typer.Option(metavar="careful|average|erratic|mixed", help="For users: how well they choose.")
    ] = "mixed",
    heeding: Annotated[
        str, typer.Option(metavar="always|sometimes|never|mixed", help="For users: when they take help.")
    ] = "mixed",
    fickleness: Annotated[
        float, typer.Option(metavar="SHARE", help="For users: sessions that change their goal.")
    ] = 0.1,
    layouts: Annotated[int, typer.Option(metavar="N", help="For users: random layouts.")] = 5,
    sessions: Annotated[int, typer.Option(metavar="N", help="For users: sessions in each layout.")] = 360,
    steps: Annotated[int, typer.Option(metavar="N", help="For agents: steps in each run.")] = 50_000,
    seeds: Annotated[int, typer.Option(metavar="N", help="For agents: runs of each agent.")] = 5,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="For agents: the page with the curves.")
    ] = Path("forehint-curves.html"),
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same run.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Compare assistants on simulated users, or learning agents.

    The agents learn to act where part of the state is hidden.
    """
    from forehint.evaluate.assistance import SCENARIOS, Trial

    if scenario in SCENARIOS:
        run_users(Trial(scenario, care, heeding, fickleness, layouts, sessions, seed=seed), as_json=as_json)
    else:
        run_agents(scenario, steps=steps, seeds=seeds, seed=seed, output=output, as_json=as_json)
