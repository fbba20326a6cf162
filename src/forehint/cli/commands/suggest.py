"""`forehint suggest`"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import forehint
from forehint.cli.output import AsJson, note, percent, print_json, print_table, progress_bar, say
from forehint.cli.roles import Roles, with_roles
from forehint.cli.steps import Actions, states_of
from forehint.cli.worlds import WorldFile
from forehint.core.errors import InputError
from forehint.core.labels import START
from forehint.core.wording import counted

if TYPE_CHECKING:
    from collections.abc import Callable

    from forehint.assist.from_log import Advice, Advisor
    from forehint.core.log import Log

ROWS_SHOWN = 10
MAX_REPLAYED = 25_000
"""Of the held-out fifth of a log, about this many events are replayed. A log that --test names is replayed whole."""
MANY_STATES = 5_000
"""With more, each goal takes longer to solve, and fewer events are replayed in proportion."""


def _advisor(source: str, log: Log | None, world: Path | None, waypoints: bool) -> Advisor:
    """Learn from the log if there is one, and otherwise load the model."""
    from forehint.assist import Assistant
    from forehint.assist.from_log import Advisor
    from forehint.goals import GoalModel
    from forehint.worlds import World

    if log is not None:
        with progress_bar("Learning") as progress:
            advisor = Advisor.from_log(log, None if world is None else World.from_file(world), progress=progress)
    elif world is not None:
        raise InputError("A saved model has its own world. Leave out --world.")
    else:
        model = forehint.load(source)
        if not isinstance(model, Assistant | GoalModel):
            raise InputError(
                f"{source} holds a {type(model).__name__}, and hints need a GoalModel. "
                "Make one with `forehint learn --model goals`."
            )
        assistant = model if isinstance(model, Assistant) else Assistant(model)
        advisor = Advisor(assistant, assistant)
    return advisor.to_waypoints() if waypoints else advisor


def _answer(advisor: Advisor, actions: list[str], at: list[str] | None, user: str | None, k: int, depth: int) -> Advice:
    world = advisor.for_shortcuts.model.world
    if not (actions or at or world.find_state(START) >= 0):
        raise InputError("Give the actions so far, or the present state with --at.")
    for kind, labels, find in (("action", actions, world.find_action), ("state", at or [], world.find_state)):
        if strange := [label for label in labels if find(label) < 0]:
            note(f"The {kind} {strange[0]!r} was never seen.")
    return advisor.advise(actions, states_of(actions, at), user, k, depth)


def _show_answer(state: str | None, goals: list[Any], suggestions: list[Any], shortcuts: list[Any]) -> None:
    say(f"Now at: {state or 'not known; give it with --at'}")
    if goals:
        say("Likeliest goals: " + ", ".join(f"{goal} ({chance:.0%})" for goal, chance in goals))
    for title, offers in (("Hint", suggestions), ("Shortcut", shortcuts)):
        say()
        if offers:
            print_table((title, "Expected saving"), [(offer.sentence, f"{offer.saving:.2f}") for offer in offers])
        else:
            say(f"No {title.lower()} is worth showing here.")


def _replay(advisor: Advisor, training: Log | None, log: Log, k: int) -> dict[str, Any]:
    from forehint.evaluate.shortcuts import replay_fixed_shortcuts, replay_hints, replay_shortcuts

    if log.action is None:
        raise InputError("Replaying counts clicks, so it needs a log with actions.")
    with progress_bar("Replaying") as progress:
        shortcuts = replay_shortcuts(advisor.for_shortcuts, log, k, among=advisor.among, progress=progress)
        hints = replay_hints(advisor.for_hints, log, k, hidden=advisor.hidden, progress=progress)
    baseline = None if training is None else replay_fixed_shortcuts(training, log, k, among=advisor.among).saved
    return {"k": k, "shortcuts": shortcuts, "baseline": baseline, "hints": hints}


def _show_replay(k: int, shortcuts: Any, baseline: Any, hints: list[Any]) -> None:
    say(
        f"Replayed {counted(shortcuts.sessions, 'session')} with room for {counted(k, 'shortcut')}:"
        f" they would have saved {shortcuts.clicks_saved:,} of {shortcuts.clicks:,} clicks, {percent(shortcuts.saved)}."
    )
    if baseline is not None:
        say(f"Fixed shortcuts, each state's best in training, would have saved {percent(baseline)}.")
    say()
    if shortcuts.jumps:
        rows = [(j.state, j.target, f"{j.uses:,}", f"{j.clicks_saved:,}") for j in shortcuts.jumps[:ROWS_SHOWN]]
        print_table(("From", "Shortcut to", "Uses", "Clicks saved"), rows, text=(0, 1))
        say("", "A jump skips the work on its way. --waypoints leaves out those that lead straight to a goal.", "")
    if hints:
        rows = [(h.state, h.sentence, f"{h.shown:,}", f"{h.saving:.2f}") for h in hints[:ROWS_SHOWN]]
        print_table(("In", "Hint", "Times", "Expected saving"), rows, text=(0, 1))
    else:
        say("No hint would have been shown.")


def _held_out(log: Log) -> tuple[Log, Log]:
    from forehint.evaluate.goals import split_sessions

    if len(log.sessions) < 2:
        raise InputError("Replaying needs two sessions, or a second log with --test. For hints, give the steps so far.")
    training, test = split_sessions(log)
    states = len((log.state or log.actions).labels)
    events = MAX_REPLAYED * MANY_STATES // max(states, MANY_STATES)
    return training, test.take_sessions(slice(None, None, 1 + len(test) // max(events, 1)))


def _is_model(source: str) -> bool:
    from forehint.core.model import holds_model

    return holds_model(source) or (source.endswith(".fh") and Path(source).is_file())


@with_roles
def _suggest(
    roles: Roles,
    source: Annotated[str, typer.Argument(metavar="MODEL|LOG", help="A saved goal model or assistant, or a log.")],
    actions: Actions = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="STATE", help="What the person sees now. Repeat it to give the earlier states first."),
    ] = None,
    who: Annotated[str | None, typer.Option(metavar="USER", help="Whose goals and private labels to use.")] = None,
    k: Annotated[
        int, typer.Option("-k", "--k", min=1, metavar="N", help="How many hints or shortcuts fit on screen.")
    ] = 3,
    depth: Annotated[int, typer.Option(min=1, metavar="N", help="How many steps to look ahead for hints.")] = 1,
    waypoints: Annotated[bool, typer.Option("--waypoints", help="Let no shortcut lead straight to a goal.")] = False,
    test: Annotated[str | None, typer.Option(metavar="FILE", help="Replay this log, and not the last fifth.")] = None,
    world: WorldFile = None,
    as_json: AsJson = False,
) -> None:
    """Suggest hints and shortcuts after the steps so far. With no steps, replay a log and count the clicks saved.

    Where no log is read, --state and --user mean --at and --who, as they do for `forehint predict`.
    """
    log = None if _is_model(source) else roles.read(source)
    if actions or at or (log is None and test is None):
        if test is not None:
            raise InputError("Give either the steps so far or --test, not both.")
        if who is None and log is not None and len(users := log.column("user").labels) == 1:
            who = users[0]
        result = _answer(_advisor(source, log, world, waypoints), actions or [], at, who, k, depth)._asdict()
        show: Callable[..., None] = _show_answer
    else:
        training, replayed = _held_out(log) if log is not None and test is None else (log, roles.read(str(test)))
        result, show = _replay(_advisor(source, training, world, waypoints), training, replayed, k), _show_replay
    if as_json:
        print_json(result)
    else:
        show(**result)


@functools.wraps(_suggest)
def run(**arguments: Any) -> None:
    if arguments["test"] is None and _is_model(arguments["source"]):
        arguments["at"] = arguments["at"] or arguments["state"]
        arguments["who"] = arguments["who"] or (arguments["user"] or [None])[-1]
    _suggest(**arguments)
