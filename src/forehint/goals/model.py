"""The goal model: what people try to reach, and how they act on the way (Mechtley §2.3 and §3.2)."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Final, Self

import numpy as np

from forehint.core.audience import MIN_USERS, Audience
from forehint.core.checks import check_log
from forehint.core.errors import InputError
from forehint.core.model import Model, State
from forehint.core.progress import Progress, silent
from forehint.goals.background import fit_in_background
from forehint.goals.belief import Belief
from forehint.goals.catalogue import labels_of, named_goals
from forehint.goals.episodes import Episodes
from forehint.goals.fit import Fit, Settings, Solve
from forehint.goals.parameters import DEFAULT_WEIGHTS, Parameters
from forehint.goals.storage import MEMORY_MB
from forehint.goals.totals import Total, Totals, count_sessions
from forehint.worlds import World

if TYPE_CHECKING:
    from concurrent.futures import Future

    from numpy.typing import NDArray

    from forehint.continuous import Discretizer
    from forehint.core.guess import Guess
    from forehint.core.log import Log
    from forehint.goals.policy import UserPolicy

Hints = Sequence[Sequence[str]]

REFIT_GROWTH: Final = 0.1
"""Finished sessions cause a refit once they add this share to the events, so its cost per event stays bounded."""
PAIRS_PER_EVENT: Final = 20_000
"""In a large world they must also bring one event for so many (state, goal) pairs that have to be solved again."""
FEW_GOALS: Final = 100
"""Below this many goals, a new one causes a refit at once."""
QUICK_EVENTS, QUICK_PAIRS = 10_000, 1_000_000
"""A refit with more events, or more (row, goal) pairs, takes over a few tenths of a second, and goes to a thread."""


class GoalModel(Model):
    """Infers what a person is trying to reach. Threads may share a model, each with beliefs of its own.

    >>> from forehint import Log
    >>> log = Log.from_columns(session="1122", action=["cart", "paid", "help", "chat"])
    >>> belief = GoalModel().learn(log).belief()
    >>> belief.observe("cart")
    >>> belief.top(1)[0].label
    'paid'

    Args:
        world: The possible moves. By default they are learned from the logs.
        goals: Names, states or sets of states, or a mapping from names to states. A name that is no state is a task
            label. By default the goals are the logs' labels, or else they are discovered.
        policy: "blend", or one of the paper's two: "optimal" or "counted".
        care: Until logs say otherwise, an action that wastes a cost of 1 is exp(−care) times as likely as the best.
        literal: Update beliefs by the paper's equation 1 as it stands.
        min_users: How many people must have a learned goal or action before others are shown it.
        max_goals: Keep only so many of the goals that come from the logs, commonest first.
        memory_mb: The megabytes that tables and caches may take. A table that needs more goes to a temporary file.
        discretizer: For logs that have measures and no actions. By default it is learned from the first of them.
    """

    def __init__(
        self,
        world: World | None = None,
        goals: Any = None,
        *,
        policy: str = "blend",
        care: float | None = None,
        literal: bool = False,
        min_users: int = MIN_USERS,
        max_goals: int | None = None,
        memory_mb: float = MEMORY_MB,
        discretizer: Discretizer | None = None,
    ) -> None:
        if not (world is None or isinstance(world, World)):
            raise InputError(f"world must be a World, not a {type(world).__name__}. World.from_file reads one.")
        if policy not in DEFAULT_WEIGHTS:
            raise InputError(f"policy must be one of {', '.join(DEFAULT_WEIGHTS)}, not {policy!r}.")
        if not (memory_mb > 0 and all(value is None or 0 < value < np.inf for value in (max_goals, care))):
            raise InputError("care, max_goals and memory_mb must be above 0.")
        Audience(min_users)  # checks the number
        members = None if goals is None else named_goals(goals, world)
        self._settings = Settings(world, members, policy, care, literal, min_users, max_goals, memory_mb * 1e6)
        self.discretizer = discretizer
        """What gives states and actions to logs that have only measures."""
        self._episodes = Episodes()
        self._totals: Totals | None = None
        """Of the sessions that were counted and not kept."""
        self._fit: Fit | None = None
        self._saved: tuple[int, Parameters | None] = (0, None)
        """The events and parameters from which a fit that does not exist yet is to be made."""
        self._pending: list[tuple[str | None, str | None]] = []
        """The user and goal of each session that ended since the fit."""
        self._coming: tuple[Future[Fit], int] | None = None
        """A fit that is being made in a thread, and how many of the pending sessions it takes in."""
        self._heeding: dict[str | None, list[float]] = {}
        self._lock = threading.RLock()
        self.version = 0
        """Changes whenever the world, the goals or the policies may have."""

    def learn(self, log: Log, *, shown: Hints | None = None, progress: Progress = silent) -> Self:
        """Add a log's sessions, and fit the model to all that it has seen. If that fails, nothing is added.

        `shown` lists, for each event, the actions that were suggested on screen, as in `Belief.observe`.
        """
        check_log(log)
        if shown is not None and not (len(shown) == len(log) and all(isinstance(h, str) for on in shown for h in on)):
            raise InputError(f"shown must hold a list of actions for each of the log's {len(log):,} events.")
        with self._lock:
            if len(log) == 0:
                return self
            log, earlier = self._discrete_to_learn(log), self._episodes
            self._refit(earlier.with_log(log), self._totals, progress)
            if shown is not None and any(shown):  # it takes a fit to tell what people would have done anyway
                self._refit(earlier.with_log(log, self._weigh_hints(log, shown)), self._totals, progress)
        return self

    def learn_in_shares(
        self, kept: Log, total: Total | None, *, solve: Solve = map, progress: Progress = silent
    ) -> Self:
        """Add a log too large to keep: a random sample of its sessions, and counts of the rest, which `total` reaches.

        The world, the goals and their counts are those of the whole. `forehint.cluster.learn` calls this.
        """
        with self._lock:
            episodes = self._episodes.with_log(self._discrete_to_learn(kept))
            totals, discretizer = self._totals, self.discretizer
            if total is not None:

                def discrete_total(count: Callable[[Log], Any]) -> Any:
                    return total(lambda log: count(_discrete(log, discretizer, whole=True)))

                totals = count_sessions(discrete_total, self._settings, episodes.to_log(), totals)
            self._refit(episodes, totals, progress, solve)
        return self

    def _weigh_hints(self, log: Log, shown: Hints) -> NDArray[np.float64]:
        """Learn how often each user heeds hints, and return each action's chance of having been unprompted."""
        unprompted, last = np.ones(len(log)), log.sessions.last.tolist()
        for session, event, belief in self.replay(log, shown):
            if event == last[session]:
                unprompted[log.sessions[session]] = belief._unprompted()
                self._learn_heeding(belief)
        return unprompted

    def _learn_heeding(self, belief: Belief) -> None:
        if belief._saw_hints:
            self._heeding[belief.user] = belief._levels_after(self._heeding.get(belief.user))

    def _discrete_to_learn(self, log: Log) -> Log:
        if log.action is None and self.discretizer is None:
            from forehint.continuous import Discretizer

            self.discretizer = Discretizer().learn(log)
        return _discrete(log, self.discretizer, whole=True)

    def merge(self, other: GoalModel) -> Self:
        """Add the sessions that another model has seen, and fit anew."""
        with self._lock:
            self._episodes.merge(other._episodes)
            if other._totals is not None:
                self._totals = other._totals if self._totals is None else self._totals.merge(other._totals)
            self._heeding = other._heeding | self._heeding
            return self.refit()

    def refit(self) -> Self:
        """Take in the sessions that have ended since the last fit. That also happens by itself, now and then."""
        with self._lock:
            self._refit(self._episodes, self._totals, silent)
        return self

    def _refit(self, episodes: Episodes, totals: Totals | None, progress: Progress, solve: Solve = map) -> None:
        self._fit = Fit(self._settings, episodes.to_log(), totals, None, progress, solve)
        self._episodes, self._totals, self._pending, self._coming = episodes, totals, [], None
        self.version += 1

    def latest_fit(self) -> Fit:
        """Return the world, goals and policies that belong together. Another thread's refit leaves them as they are."""
        if self._fit is None:
            with self._lock:
                if self._fit is None:
                    events, parameters = self._saved
                    self._adopt(Fit(self._settings, self._episodes.to_log(events), self._totals, parameters), 0)
        return self._fit  # type: ignore[return-value]

    def _adopt(self, fit: Fit, taken_in: int) -> None:
        """Use a fit that lacks all but the first so many of the pending sessions."""
        self._pending = self._pending[taken_in:]
        for user, goal in self._pending:
            fit.prior.add(user, goal)
        self._fit = fit

    def _learn_session(self, belief: Belief, goal: str | None) -> None:
        with self._lock:
            fit = self.latest_fit()
            self._episodes.add(belief._to_log(goal), belief._unprompted())
            self._learn_heeding(belief)
            if goal is None and belief.state in fit.catalogue.goal_at:
                goal = fit.catalogue.names[fit.catalogue.goal_at[belief.state]]
            fit.prior.add(belief.user, goal)
            self._pending.append((belief.user, goal))
            if self._coming is not None:
                self._adopt_if_ready(*self._coming)
            elif self._refit_is_due(fit, goal):
                self._refit_soon(fit)

    def _refit_is_due(self, fit: Fit, goal: str | None) -> bool:
        names = fit.catalogue.names
        if goal is not None and goal not in names and not fit.catalogue.by_hand and len(names) < FEW_GOALS:
            return True
        due = max(REFIT_GROWTH * fit.events, fit.world.size * len(names) / PAIRS_PER_EVENT)
        return self._episodes.events - fit.events >= due

    def _refit_soon(self, fit: Fit) -> None:
        pairs = len(fit.world.costs) * (len(fit.catalogue) + 1)
        if self._episodes.events <= QUICK_EVENTS and pairs <= QUICK_PAIRS:
            self.refit()
        else:
            episodes, totals = self._episodes.copy(), self._totals
            self._coming = fit_in_background(lambda: Fit(self._settings, episodes.to_log(), totals)), len(self._pending)

    def _adopt_if_ready(self, coming: Future[Fit], taken_in: int) -> None:
        """Only a call that teaches the model does this, so a program with one thread sees no change between calls."""
        if coming.done():
            self._coming = None
            self._adopt(coming.result(), taken_in)
            self.version += 1

    @property
    def world(self) -> World:
        """The world that was given, or the one learned so far."""
        return self._settings.world or self.latest_fit().world

    @property
    def goals(self) -> list[str]:
        """The name of each goal. Methods take a goal by its place here."""
        return self.latest_fit().catalogue.names.names

    @property
    def parameters(self) -> Parameters:
        """What was fitted."""
        return self.latest_fit().parameters

    @property
    def user_policy(self) -> UserPolicy:
        """The parts from which `policy` and `policies_at` are made, for code that samples from them."""
        return self.latest_fit().policy

    @property
    def goal_counts(self) -> NDArray[np.float64]:
        """How often each goal has been pursued."""
        return self.latest_fit().prior.counts.copy()

    def goal_states(self, goal: int) -> NDArray[np.int32]:
        """Return the numbers of a goal's states. A task label has none."""
        return self.latest_fit().tally.states_of(self._checked(goal, "goal", len(self.goals)))

    def policy(self, goal: int) -> NDArray[np.float64]:
        """Return the chance that somebody with this goal takes each row of the world, in that row's state."""
        return self.latest_fit().policy.of_goal(self._checked(goal, "goal", len(self.goals)))

    def policies_at(self, state: int) -> NDArray[np.float32]:
        """Return the chance of each of a state's rows for each goal, as a read-only [row, goal]."""
        fit = self.latest_fit()
        return fit.policy.of_state(self._checked(state, "state", fit.world.size))

    @staticmethod
    def _checked(number: int, kind: str, count: int) -> int:
        if not (isinstance(number, int | np.integer) and 0 <= number < count):
            raise InputError(f"A {kind} is given here by its number, from 0 to {count - 1}, not as {number!r}.")
        return number

    def prior(self, user: str | None = None) -> NDArray[np.float64]:
        """Return the chance of each goal before a session's first step. What is left is that of none of them."""
        return self.latest_fit().prior_of(user)[:-1]

    def visible(self, user: str | None) -> NDArray[np.bool_]:
        """Return, for each goal, whether `user` may be shown it."""
        return self.latest_fit().prior.visible(user)

    def may_see_state(self, state: str, user: str | None) -> bool:
        """Say whether a state of the world may be shown to `user`."""
        return self.latest_fit().may_see_state(state, user)

    def intended(self, log: Log) -> list[str | None]:
        """Return each event's goal: its session's label, or failing that the next known goal at which it stops."""
        check_log(log)
        log = _discrete(log, self.discretizer, whole=True)
        labels, reached = labels_of(log).to_list(), self.latest_fit().catalogue.intended(log).to_list()
        return [goal if label is None else label for label, goal in zip(labels, reached, strict=True)]

    def belief(self, user: str | None = None) -> Belief:
        """Return the belief of a session that is about to start."""
        self.latest_fit().evidence.warm_up()
        return Belief(self, user)

    def replay(self, log: Log, shown: Hints | None = None) -> Iterator[tuple[int, int, Belief]]:
        """Yield (session, event, belief) after each event, one session after another. Nothing is learned."""
        check_log(log)
        log = _discrete(log, self.discretizer, whole=False).with_transitions()
        states, actions, next_states = (log.column(role).to_list() for role in ("state", "action", "next_state"))
        for session, (user, _) in enumerate(log.session_ids()):
            belief = self.belief(user)
            for event in log.sessions[session].tolist():
                hints = None if shown is None else shown[event]
                belief.observe(actions[event], state=states[event], next_state=next_states[event], shown=hints)
                yield session, event, belief

    def infer(self, log: Log, k: int = 10) -> dict[tuple[str | None, str | None], list[Guess]]:
        """Return the likeliest goals of each (user, session) after its last event. The goal column is not read."""
        check_log(log)
        ids, last = log.session_ids(), log.sessions.last.tolist()
        return {ids[session]: belief.top(k) for session, event, belief in self.replay(log) if event == last[session]}

    def to_state(self) -> State:
        with self._lock:
            events, parameters = self._saved if self._fit is None else (self._fit.events, self._fit.parameters)
            return {
                "settings": vars(self._settings) | {"memory": float(self._settings.memory)},
                "discretizer": self.discretizer,
                "episodes": self._episodes.to_state(),
                "totals": self._totals and self._totals.to_state(),
                "fitted_events": events,
                "parameters": parameters and asdict(parameters),
                "pending": [list(session) for session in self._pending],
                "heeding": [[user, list(levels)] for user, levels in self._heeding.items()],
            }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls(discretizer=state["discretizer"])
        model._settings = Settings(**state["settings"])
        model._episodes = Episodes.from_state(state["episodes"])
        model._totals = Totals.from_state(state["totals"]) if state.get("totals") else None
        model._saved = state["fitted_events"], state["parameters"] and Parameters(**state["parameters"])
        model._pending = [(user, goal) for user, goal in state["pending"]]
        model._heeding = dict(state["heeding"])
        return model


def _discrete(log: Log, discretizer: Discretizer | None, *, whole: bool) -> Log:
    """Return a log with actions. Tracks that are `whole` get the exits at which they end as their goals."""
    if log.action is not None or discretizer is None:
        return log
    return discretizer.transform(discretizer.label_exits(log) if whole else log)
