"""Finds the hidden states in an agent's experience, with the splitter that `HiddenStates` uses.

An observation is first split where history changes the reward or the next observation. But a cue may matter only some
steps after it could be acted on, so it is brought forward in two ways. Further rounds split where history changes the
worth of the next *hidden* state. And a question about the distant past on which much reward hangs is *carried*: it is
asked wherever the answer changes what the plan is worth.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, NamedTuple

import numpy as np

from forehint.reinforce._values import Values, number_rows
from forehint.reinforce.experience import Steps
from forehint.reinforce.partition import Partition
from forehint.reinforce.planning import Trail, adopt
from forehint.states import Splits
from forehint.states.cues import Kind, Question
from forehint.states.splits import Branch
from forehint.states.splitter import Splitter

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_ROUNDS: Final = 4

GRAIN: Final = 0.3
"""Values count as different from this share of the range of rewards on. A finer grain spreads chance splits about."""

SETTLED: Final = 0.001
"""Rounds stop once no more than this share of the steps has a new outcome."""

MAX_CARRIED: Final = 3
DISTANT: Final = 16
"""A question about a window of this many steps or more keeps its answer long enough to be carried."""

CARRIED_GRAIN: Final = 0.04
"""Carried questions are asked where they change a value by this share of the range of rewards …"""

MIN_VISITS: Final = 3
"""… between hidden states that have been visited this often."""

AMPLE: Final = 3_000
CONVINCING: Final = 40.0
"""From that many steps on, no split stands unless some observation's splits gain this many nats."""

ALIKE: Final = 20_000
"""Steps with the same observation, action and outcome that are searched. Rare outcomes are all kept."""


class Fit(NamedTuple):
    """Hidden states, the steps in their terms, and those steps counted and solved."""

    partition: Partition
    trail: Trail
    counted: Values

    @classmethod
    def of(cls, partition: Partition, steps: Steps, discount: float) -> Fit:
        """Count and solve the steps in terms of a partition."""
        trail, counted = Trail.of(steps, partition), Values(partition.leaders(), steps.action_count, discount)
        counted.count_all(*trail)
        adopt(counted)
        return cls(partition, trail, counted)


def refine(steps: Steps, observations: int, discount: float) -> Fit:
    """Find the hidden states afresh, so that a split which has lost its evidence goes."""
    spread, splitter = float(np.ptp(steps.rewards)), Splitter(steps.histories)
    results = _joint(steps.reached + 1, steps.levels)
    trees = _split(splitter, steps, np.arange(len(steps)), results)
    own = Fit.of(Partition(observations, Splits.of(trees, observations)), steps, discount)
    if not trees:
        return own
    if _may_be_chance(own, steps, results):
        return Fit.of(Partition(observations), steps, discount)
    questions = _weighty_questions(own, GRAIN * spread)
    grades = np.zeros(len(steps), np.int64)
    for _ in range(MAX_ROUNDS - 1):
        earlier, grades = grades, _grade(own, GRAIN * spread)[own.trail.reached]
        changed = earlier != grades
        if changed.mean() <= SETTLED:
            break
        stale = np.bincount(steps.observations[changed], minlength=observations) > 0
        trees = {observation: tree for observation, tree in trees.items() if not stale[observation]}
        trees |= _split(splitter, steps, np.flatnonzero(stale[steps.observations]), _joint(results, grades))
        own = Fit.of(Partition(observations, Splits.of(trees, observations)), steps, discount)
    if not questions:
        return own
    everywhere = Fit.of(own.partition.carrying(questions, range(observations)), steps, discount)
    wanted = _changed_by_carrying(everywhere, 2 ** len(questions), CARRIED_GRAIN * spread)
    return Fit.of(own.partition.carrying(questions, wanted), steps, discount) if wanted else own


def _joint(first: NDArray[np.integer], second: NDArray[np.integer]) -> NDArray[np.int64]:
    """Return one code for each pair of codes."""
    return first.astype(np.int64) * (int(second.max()) + 1) + second


def _split(
    splitter: Splitter, steps: Steps, chosen: NDArray[np.intp], outcomes: NDArray[np.int64]
) -> dict[int, Branch]:
    """Return the trees of the observations that the chosen steps start from.

    Split where history changes an action's outcome. Failing that, add up the evidence of actions that do alike.
    """
    cells, cell_of = _Cells.of(steps.observations[chosen], steps.actions[chosen], outcomes[chosen])
    if cells.counts.max() > ALIKE:
        chosen = chosen[np.random.default_rng(0).random(len(chosen)) * cells.counts[cell_of] < ALIKE]
    searched = np.full(len(steps), -1)
    searched[chosen] = outcomes[chosen]
    trees = splitter.trees(searched, steps.actions)
    doubtful = np.zeros(steps.observations.max() + 1, bool)
    doubtful[np.flatnonzero(cells.ignore_action())] = True
    doubtful[list(trees)] = False
    return trees | splitter.trees(np.where(doubtful[steps.observations], searched, -1)) if doubtful.any() else trees


class _Cells(NamedTuple):
    """The number of steps with each observation, given value and outcome."""

    observations: NDArray[np.int32]
    given: NDArray[np.integer]
    outcomes: NDArray[np.int64]
    counts: NDArray[np.int64]

    @classmethod
    def of(
        cls, observations: NDArray[np.int32], given: NDArray[np.integer], outcomes: NDArray[np.int64]
    ) -> tuple[_Cells, NDArray[np.int32]]:
        """Count some steps, and return the cell of each too."""
        cell_of, firsts = number_rows(_joint(observations, given), outcomes)
        return cls(observations[firsts], given[firsts], outcomes[firsts], np.bincount(cell_of)), cell_of

    def fit(self) -> NDArray[np.float64]:
        """Return the log likelihood of each observation's outcomes, by their shares among steps given the same."""
        return np.bincount(self.observations, self.counts * np.log(self.counts)) - self._pooled(self.given)[0]

    def ignore_action(self) -> NDArray[np.bool_]:
        """Mark the observations at which outcomes vary, but not with the given action (by Akaike's rule)."""
        actions, (by_outcome, kinds) = self._pooled(self.given)[1], self._pooled(self.outcomes)
        blind = by_outcome - self._pooled(np.zeros_like(self.outcomes))[0]
        return (self.fit() - blind < (actions - 1) * (kinds - 1)) & (actions > 1)

    def _pooled(self, codes: NDArray[np.integer]) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each observation, Σ n ln n over the counts of its codes, and the number of its codes."""
        pool, firsts = number_rows(self.observations.astype(np.int64), codes.astype(np.int64))
        counts, owners = np.bincount(pool, self.counts), self.observations[firsts]
        return np.bincount(owners, counts * np.log(counts)), np.bincount(owners)


def _may_be_chance(fit: Fit, steps: Steps, outcomes: NDArray[np.int64]) -> bool:
    """Say whether ample experience shows no split that is beyond doubt, as in a world that is fully observed."""
    if len(steps) < AMPLE:
        return False
    split, whole = (
        _Cells.of(steps.observations, given, outcomes)[0].fit() for given in (fit.trail.rows, steps.actions)
    )
    return bool((split - whole).max() < CONVINCING)


def _grade(fit: Fit, grain: float) -> NDArray[np.int64]:
    """Number the parts of each observation by their value. Parts within `grain` of each other share a number."""
    values, leaders = fit.counted.state_values(), fit.partition.leaders()
    grades = np.zeros(len(values), np.int64)
    leader, lowest, grade = None, 0.0, 0
    for state in np.lexsort((values, leaders)).tolist():
        if leaders[state] != leader:
            leader, lowest, grade = leaders[state], values[state], 0
        elif values[state] > lowest + grain:
            lowest, grade = values[state], grade + 1
        grades[state] = grade
    return grades


def _weighty_questions(fit: Fit, grain: float) -> list[Question]:
    """Return the questions about the distant past whose answers differ most in value, if by more than `grain`."""
    values, gaps = fit.counted.state_values(), dict[Question, float]()
    for observation in np.flatnonzero(fit.partition.own.sizes > 1).tolist():
        sums: dict[tuple[Question, bool], NDArray[np.float64]] = {}
        for state, paths in enumerate(fit.partition.own.paths(observation), fit.partition.first[observation]):
            for path in paths:
                for answer in path.answers:
                    sums[answer] = sums.get(answer, 0) + path.size * np.array([values[state], 1])
        means = {answer: total / size for answer, (total, size) in sums.items()}
        for (question, said), mean in means.items():
            is_distant = question.kind == Kind.LATEST or (question.kind == Kind.WITHIN and question.bound >= DISTANT)
            if said and is_distant:
                gaps[question] = max(gaps.get(question, 0), abs(mean - means.get((question, False), mean)))
    return sorted((question for question in gaps if gaps[question] > grain), key=lambda q: -gaps[q])[:MAX_CARRIED]


def _changed_by_carrying(fit: Fit, answers: int, grain: float) -> list[int]:
    """Return the observations at which the answers to the carried questions change some part's value."""
    visits = np.bincount(fit.trail.rows // fit.counted.actions, minlength=fit.counted.states)
    values = np.ma.array(fit.counted.state_values(), mask=visits < MIN_VISITS)[1:].reshape(-1, answers)
    changed = 1 + answers * np.flatnonzero(values.ptp(axis=1).filled(0) > grain)
    return np.unique(np.searchsorted(fit.partition.first, changed, "right") - 1).tolist()
