"""`forehint predict`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from forehint.cli.output import AsJson, note, print_guesses, print_json, say
from forehint.cli.steps import Actions, States, states_of


def run(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `forehint learn`.")],
    actions: Actions = None,
    state: States = None,
    user: Annotated[str | None, typer.Option(metavar="USER", help="Whose habits to use.")] = None,
    session: Annotated[str | None, typer.Option(metavar="SESSION", help="A session that the model has open.")] = None,
    k: Annotated[int, typer.Option("-k", "--k", min=1, metavar="N", help="How many guesses.")] = 5,
    prefix: Annotated[str, typer.Option(metavar="TEXT", help="What has been typed so far.")] = "",
    allowed: Annotated[list[str] | None, typer.Option(metavar="ACTION", help="A possible action; repeat it.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="ACTION", help="An action to hide; repeat it.")] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, metavar="SHARE", help="Leave out guesses below this probability.")
    ] = 0.0,
    steps: Annotated[
        int, typer.Option(min=0, metavar="N", help="Also give the likeliest path of this many steps.")
    ] = 0,
    explain: Annotated[bool, typer.Option("--explain", help="Say what supports the top guess.")] = False,
    as_json: AsJson = False,
) -> None:
    """Rank the next action, from a saved model and the actions so far."""
    from forehint.predict import NextActionModel

    predictor = NextActionModel.load(model)
    *before, now = states_of(actions or [], state)
    for action in dict.fromkeys(actions or []):
        if not predictor.knows_action(action):
            note(f"The model has never seen the action {action!r}.")
    who: dict[str, Any] = {"user": user, "session": session}
    for action, seen in zip(actions or [], before, strict=True):
        predictor.observe(action, seen, learn=False, **who)
    filters: dict[str, Any] = {"prefix": prefix, "allowed": allowed, "exclude": exclude}
    guesses = predictor.predict(now, k=k, min_confidence=min_confidence, **filters, **who)
    result: dict[str, Any] = {"guesses": guesses, "end_probability": predictor.end_probability(**who)}
    if steps:
        result["steps"] = predictor.next_steps(now, steps=steps, min_confidence=min_confidence, **who)
    if explain:
        result["evidence"] = predictor.explain(guesses[0].label, now, **who) if guesses else []
    if as_json:
        print_json(result)
    elif not guesses:
        cause = "No user was named with --user" if user is None else f"The model does not know the user {user!r}"
        stranger = not predictor.knows(user) and not predictor.predict(now, k=1, **who)
        say("No guess." + f" {cause}, and what a few people did is not shown to others." * stranger)
    else:
        print_guesses(guesses)
        if result["end_probability"] >= 0.0005:
            say("", f"The session ends here with probability {result['end_probability']:.1%}.")
        if steps:
            say("", "Likeliest path: " + " → ".join(f"{label} ({chance:.0%})" for label, chance in result["steps"]))
        if explain:
            say("", *(evidence.sentence for evidence in result["evidence"]))
