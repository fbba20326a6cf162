"""One option per goal, for where no single hint suits them all."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

import numpy as np

from forehint.assist._gains import MAX_SERVED
from forehint.assist.suggestions import Suggestion, suggestion

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from forehint.assist.plans import Plans

MAX_ROWS: Final = 500
"""Of more actions than this, only about so many are weighed as options: each goal's best, and the best for all."""


def one_per_goal(
    plans: Plans, state: int, belief: NDArray[np.float64], plausible: NDArray[np.bool_], tolerance: float, k: int
) -> list[Suggestion]:
    """Return a hint for each plausible goal, best first, with goals that share one listed together; or else nothing."""
    goals = np.flatnonzero(plausible)
    if not (1 < len(goals) <= plans.most_goals and plans.count_actions(state) > 1):
        return []
    goals = goals[np.argsort(-belief[goals], kind="stable")]
    goals = goals[plans.gains.under_way(state, goals, belief)]
    gains, weights = plans.gains.table(state, goals, belief), belief[goals]
    places = np.arange(len(gains))
    if len(gains) > MAX_ROWS:
        each = max(1, MAX_ROWS // max(len(goals), 1))
        places = np.union1d(np.argpartition(-gains, each, axis=0)[:each], np.argmax(gains @ weights))
        gains = gains[places]
    if plans.doubtful:
        gains[plans.shunned(state, places)[:, goals]] = -np.inf
    chosen = fair_options(gains, weights, tolerance, k)
    if chosen is None:
        return []
    offers = []
    for option in set(chosen.tolist()):
        served = np.flatnonzero(chosen == option)
        names = tuple(plans.goals[goal] for goal in goals[served[:MAX_SERVED]])
        saving = max(float(gains[option, served] @ weights[served]), 0.0)
        offers.append(suggestion(plans.action(plans.world.offsets[state] + places[option]), saving, names))
    return sorted(offers, key=lambda offer: -offer.saving)


def fair_options(
    gains: NDArray[np.float64], belief: NDArray[np.float64], tolerance: float, k: int
) -> NDArray[np.intp] | None:
    """Given gains as [row, goal], return a row for each goal, using at most k rows in all.

    No goal's row loses it more than `tolerance`. If that takes more rows, return None: no goal is left out.
    """
    best = gains.argmax(axis=0)
    suits = gains >= -tolerance
    if not suits.any(axis=0).all():
        return None
    if len(np.unique(best)) <= k:
        return best
    savings = np.where(suits, gains, -tolerance) * belief
    chosen: list[int] = []
    waiting = np.ones(len(belief), bool)
    for _ in range(k):  # first the row that suits the most goals still waiting, and of those the one that adds most
        so_far = savings[chosen].max(axis=0, initial=-tolerance)
        chosen.append(int(np.lexsort((np.maximum(savings, so_far).sum(axis=1), suits[:, waiting].sum(axis=1)))[-1]))
        waiting &= ~suits[chosen[-1]]
    return None if waiting.any() else np.array(chosen)[gains[chosen].argmax(axis=0)]
