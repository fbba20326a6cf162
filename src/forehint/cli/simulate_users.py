"""`forehint simulate`, for assistants that help simulated users."""

from __future__ import annotations

from typing import TYPE_CHECKING

from forehint.cli.output import percent, print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    from forehint.core.estimate import Estimate
    from forehint.evaluate.assistance import Comparison, Trial


def run_users(trial: Trial, *, as_json: bool) -> None:
    """Give the same simulated users to each assistant, and print the effort that it saves them."""
    from forehint.evaluate.assistance import compare

    with progress_bar("Simulating") as progress:
        comparison = compare(trial, progress=progress)
    if as_json:
        print_json(comparison)
    else:
        _show(comparison)


def _amount(estimate: Estimate) -> str:
    return f"{estimate.value:.1f} ± {estimate.high - estimate.value:.1f}"


def _saving(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} ± {100 * (estimate.high - estimate.value):.1f}"


def _show(comparison: Comparison) -> None:
    from forehint.evaluate.assistance import DEFAULT, GREEDY, NO_HELP, ONE_HINT, TOLD

    trial, overall, by_goal = comparison
    say(
        f"{trial.scenario}: simulated users. Sessions: {overall[NO_HELP].sessions:,}. Layouts: {trial.layouts}."
        f" Care: {trial.care}. Heeding: {trial.heeding}. {trial.fickleness:.0%} change their minds.",
        "Ranges are 95% intervals.",
        "",
    )
    rows = [
        (name, _amount(o.effort), "–" if name == NO_HELP else _saving(o.saved), _amount(o.hints), percent(o.reached))
        for name, o in overall.items()
    ]
    print_table(("Assistant", "Effort", "Effort saved", "Hints shown", "Reached the intended goal"), rows)
    ours, greedy, told = (overall[name].saved.value for name in (DEFAULT, GREEDY, TOLD))
    if min(ours, greedy, told) > 0:
        say("", f"forehint saves {ours / greedy:.0%} as much as the greedy rule, {ours / told:.0%} as much as if told.")
    for title, cell, hidden in (
        ("Effort saved", lambda outcome: _saving(outcome.saved), (NO_HELP, ONE_HINT)),
        ("Reached the intended goal", lambda outcome: percent(outcome.reached), (ONE_HINT,)),
    ):
        names = [name for name in overall if name not in hidden]
        say("", f"{title}, goal by goal", "")
        print_table(
            ("Goal", "Sessions", *names),
            [
                (goal, f"{outcomes[NO_HELP].sessions:,}", *(cell(outcomes[name]) for name in names))
                for goal, outcomes in by_goal.items()
            ],
        )
