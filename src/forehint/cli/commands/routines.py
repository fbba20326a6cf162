"""`forehint routines`"""

from __future__ import annotations

from typing import Annotated

import typer

from forehint.cli.output import AsJson, print_json, print_table, say
from forehint.cli.roles import LogPaths, Roles, with_roles


@with_roles
def run(
    roles: Roles,
    logs: LogPaths,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Routines and preferences to list.")] = 10,
    by: Annotated[str, typer.Option(metavar="steps|time", help="Rank routines by the steps or time saved.")] = "steps",
    as_json: AsJson = False,
) -> None:
    """Find sequences worth automating, and people's usual ways."""
    from forehint.states import find_preferences, find_routines

    log = roles.read(logs)
    routines, preferences = find_routines(log, by=by, top=top), find_preferences(log)
    if as_json:
        print_json({"routines": routines, "preferences": preferences[:top]})
        return
    say(routines[0].sentence if routines else "No sequence repeats more than chance explains.")
    if routines:
        say()
        print_table(routines.layout.header, routines.rows(), text=routines.layout.text)
    if preferences:
        say("", preferences[0].sentence, "")
        print_table(preferences.layout.header, preferences.rows(top), text=preferences.layout.text)
        if len(preferences) > top:
            say(f"The first {top} of {len(preferences):,} preferences. --top lists more.")
