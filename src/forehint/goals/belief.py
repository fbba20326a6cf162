"""What one session's goal is believed to be, step by step (Mechtley §3.3)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from forehint.core.checks import check_count
from forehint.core.errors import InputError
from forehint.core.guess import Guess
from forehint.core.labels import MISSING, START
from forehint.core.log import Log
from forehint.goals._filter import Filter

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import NDArray


class Belief(Filter):
    """One session's distribution over goals, from `GoalModel.belief`. Use it from one thread at a time.

    `observe` takes in a step. `probabilities`, `unknown`, `top` and `next_actions` tell what follows from the steps.
    The last step led from `acted_in` to `state`, and passed over the hints in `ignored`.
    """

    __slots__ = ()

    @property
    def steps(self) -> int:
        """How many actions have been observed."""
        return len(self._history)

    @property
    def prior(self) -> NDArray[np.float64]:
        """The chance of each goal before the first step."""
        self._follow_model()
        return self._prior[:-1]

    def top(self, k: int = 10) -> list[Guess]:
        """Return the likeliest goals that this user may be shown."""
        check_count("k", k, 0)
        probabilities = self.probabilities
        return _best(probabilities, self._fit.prior.visible(self.user), self._fit.catalogue.names.names, k)

    def next_actions(self, state: str | None = None, k: int = 3) -> list[Guess]:
        """Return the likeliest next actions, Σ_g P(g)·π(a|w,g). A state never seen has none."""
        check_count("k", k, 0)
        probabilities, policy = self.probabilities, self._fit.policy
        world = policy.world
        code = world.find_state(state if state is not None else self.state if self.steps else START)
        if code == MISSING:
            return []
        rows = slice(*world.offsets[code : code + 2])
        parts = map(policy.of_rows, policy.batches(code)) if policy.is_hub(code) else [policy.of_state(code)]
        chances = np.concatenate([part @ probabilities for part in parts]) + self.unknown * policy.aimless[rows]
        names = [world.actions[action] for action in world.row_actions[rows].tolist()]
        return _best(chances, np.array([self._fit.may_see_action(name, self.user) for name in names], bool), names, k)

    def copy(self) -> Belief:
        """Return a belief that has seen the same steps, and goes on alone."""
        twin = Belief(self._learner, self.user)
        twin._replay(self._history)
        return twin

    def end(self, goal: str | None = None) -> None:
        """Close the session, let the model learn from it, and be ready for this user's next one.

        `goal` is what was intended, reached or not. Without it, the goal is the one at which the session ended, if any.
        """
        if not (goal is None or isinstance(goal, str)):
            raise InputError(f"A goal must be a string, not {goal!r}.")
        try:
            if self._history:
                self._learner.learn_session(self, goal)
        finally:  # a refit may fail after the session has been kept
            self._restart()

    def _unprompted(self) -> NDArray[np.float64]:
        """Return each action's chance of having been the person's own choice."""
        return np.array([step[-1] for step in self._history])

    def _to_log(self, goal: str | None) -> Log:
        states, actions, next_states, *_ = (list(column) for column in zip(*self._history, strict=True))
        roles: dict[str, Any] = {"action": actions, "user": [self.user] * self.steps, "goal": [goal] * self.steps}
        if any(state is not None for state in (*states, *next_states)):
            next_states[-1] = self.state
            led_to = [None, *next_states[:-1]]
            roles["state"] = [state if state is not None else led for state, led in zip(states, led_to, strict=True)]
            roles["next_state"] = next_states
        return Log.from_columns(**roles)


def _best(chances: NDArray[Any], visible: NDArray[np.bool_], names: Sequence[str], k: int) -> list[Guess]:
    """Return the k likeliest of the visible names. Of equals, the earlier comes first."""
    candidates = visible.nonzero()[0]
    if 0 < k < len(candidates) // 8:
        among = chances[candidates]
        candidates = candidates[among >= np.partition(among, -k)[-k]]
    best = candidates[(-chances[candidates]).argsort(kind="stable")[:k]]
    return [Guess(names[at], chance) for at, chance in zip(best.tolist(), chances[best].tolist(), strict=True)]
