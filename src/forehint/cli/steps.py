"""The arguments that give a session's steps so far."""

from typing import Annotated

import typer

from forehint.core.errors import InputError

Actions = Annotated[list[str] | None, typer.Argument(metavar="ACTION", help="The actions so far, in order.")]
States = Annotated[
    list[str] | None,
    typer.Option(
        "--state",
        metavar="STATE",
        help="What the person sees now. Repeat it to give the state before each action first.",
    ),
]


def states_of(actions: list[str], states: list[str] | None) -> list[str | None]:
    """Return the state before each action, and last the present one. None stands for not given."""
    given: list[str | None] = list(states or [])
    if len(given) > 1 and len(given) != len(actions) + 1:
        raise InputError(
            f"Give --state once, or {len(actions) + 1} times (before each action and now), not {len(given)}."
        )
    return [None] * (len(actions) + 1 - len(given)) + given
