"""Scores next-action models on a log, beside the baselines."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import numpy as np

from forehint.core.checks import check_log
from forehint.core.errors import InputError
from forehint.core.estimate import Estimate, ratio
from forehint.core.progress import Progress, part_of, silent
from forehint.predict import IPAM, HistoryMatch, Markov, MostFrequent, MostRecent, NextActionModel, Predictor, Replay

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from forehint.core.log import Log

Maker = Callable[[], NextActionModel]

MODELS: Final[Mapping[str, Maker]] = {
    "Predictor": Predictor,
    "History match": HistoryMatch,
    "Markov, order 3": Markov,
    "IPAM": IPAM,
    "Most frequent": MostFrequent,
    "Most recent": MostRecent,
}
SMOOTHING: Final = 1e-3
"""For the log loss, this much of every model's probability is spread over all actions, so that no loss is infinite."""
_BINS: Final = 10
_MIN_GROUPS: Final = 30
_MAX_GROUPS: Final = 10_000
"""More are joined, to save room. Joined groups are still independent of each other."""
_CHUNK: Final = 1 << 18  # events that are scored at a time
_FOLD_SEED: Final = 42


class Score(NamedTuple):
    """How well one model predicted. An event with no answer is a miss."""

    model: str
    top1: Estimate
    top3: Estimate
    top5: Estimate
    log_loss: Estimate
    """In nats per event."""
    calibration_error: float
    """The gap between the top guess's probability and how often it is right, averaged over ten equal bins."""
    behind: Estimate
    """The first model's top-1 less this one's, on the same events."""


@dataclass(frozen=True)
class Evaluation:
    """The scores of some models, of which the first is the one on trial."""

    protocol: str
    events: int
    scores: list[Score]
    verdict: str


def evaluate_next_action(
    log: Log,
    *,
    test: Log | None = None,
    folds: int | None = None,
    models: Mapping[str, Maker] = MODELS,
    progress: Progress = silent,
) -> Evaluation:
    """Predict each event and then learn it; or learn `log` and score `test`; or cross-validate over sessions."""
    check_log(log)
    protocol, scored_log = describe_protocol(test is not None, folds), log if test is None else test
    if folds is not None:
        check_folds(folds, len(log.sessions))
        fold_of = session_folds(log, folds)[log.sessions.of_event]
    check_events(len(scored_log), None if folds is None else len(log.sessions))

    scorer = Scorer(scored_log, len(scored_log.actions.labels), firsts=folds is None)
    for number, (name, make) in enumerate(models.items()):
        report = part_of(progress, number, len(models))
        if folds is not None:
            replay = _cross_validated(make, log, fold_of, report)
        elif test is not None:
            learning, scoring = part_of(report, 0, 2), part_of(report, 1, 2)
            replay = make().learn(log, progress=learning).replay(test, learn=False, progress=scoring)
        else:
            replay = make().replay(log, progress=report)
        scorer.add(name, replay)
        del replay
    return scorer.totals.evaluation(protocol)


def describe_protocol(has_test: bool, folds: int | None) -> str:
    """Say how events are scored."""
    if has_test and folds is not None:
        raise InputError("Give a test log or a number of folds, not both.")
    if folds is not None:
        return f"{folds} folds of whole sessions; a session's first event is not scored"
    if has_test:
        return "learned from the log; each test session is scored on its own"
    return "each event is predicted, then learned"


def check_folds(folds: int, sessions: int) -> None:
    """Refuse a number of folds that would leave one empty, or nothing to learn from."""
    if not 2 <= folds <= sessions:
        raise InputError(f"The number of folds must be from 2 to the number of sessions ({sessions:,}), not {folds}.")


def check_events(events: int, unscored: int | None) -> None:
    """Refuse a log with nothing to score. `unscored` counts the first events of sessions, if they are left out."""
    if events == (unscored or 0):
        raise InputError("No session has a second event to score." if unscored else "There is no event to score.")


def session_folds(log: Log, folds: int) -> NDArray[np.int32]:
    """Return each session's fold, as scikit-learn's `KFold(folds, shuffle=True, random_state=42)` deals sorted ids."""
    ids = [(session or "", user or "") for user, session in log.session_ids()]
    by_id = np.array(sorted(range(len(ids)), key=ids.__getitem__), np.intp)
    fold_of = np.empty(len(ids), np.int32)
    for fold, part in enumerate(np.array_split(np.random.RandomState(_FOLD_SEED).permutation(len(ids)), folds)):
        fold_of[by_id[part]] = fold
    return fold_of


def _cross_validated(make: Maker, log: Log, fold_of: NDArray[np.int32], progress: Progress) -> Replay:
    whole = Replay(np.empty(len(log), np.int32), np.empty(len(log), np.float32), np.empty(len(log), np.float32))
    folds = int(fold_of.max()) + 1
    for fold in range(folds):
        held_out = fold_of == fold
        model = make().learn(log.take(~held_out), progress=part_of(progress, fold, folds))
        for column, part in zip(whole, model.replay(log.take(held_out), learn=False), strict=True):
            column[held_out] = part
    return whole


def _groups(log: Log, scored: NDArray[np.bool_]) -> NDArray[np.int16]:
    """Return the independent group of each scored event: its session or, with few of those, a stretch of the log."""
    if len(log.sessions) >= _MIN_GROUPS:
        return (log.sessions.of_event[scored] % _MAX_GROUPS).astype(np.int16)
    size = int(scored.sum())
    return (np.arange(size) * min(size, _MIN_GROUPS) // max(size, 1)).astype(np.int16)


@dataclass(frozen=True)
class Totals:
    """Sums over each independent group of scored events. Intervals allow for the events of a group being alike."""

    sizes: NDArray[np.int64]
    sums: dict[str, NDArray[Any]]
    """For each model, as [figure, group]: hits among the first 1, 3 and 5, log loss, and hits behind the first."""
    gaps: dict[str, NDArray[Any]]
    """For each model and bin of confidence, the confidence less the hits."""

    def merge(self, other: Totals) -> Totals:
        """Return these totals with those of other events."""
        sizes = np.append(self.sizes, other.sizes)
        group = np.arange(len(sizes)) % _MAX_GROUPS
        sums = {
            name: np.array([np.bincount(group, figure) for figure in np.hstack([own, other.sums[name]])])
            for name, own in self.sums.items()
        }
        gaps = {name: own + other.gaps[name] for name, own in self.gaps.items()}
        return Totals(np.bincount(group, sizes).astype(np.int64), sums, gaps)

    def evaluation(self, protocol: str) -> Evaluation:
        """Return the scores, with a verdict on the first model."""
        events, scores = int(self.sizes.sum()), []
        for name, sums in self.sums.items():
            top1, top3, top5, loss, behind = (ratio(figure, self.sizes) for figure in sums)
            scores.append(Score(name, top1, top3, top5, loss, float(np.abs(self.gaps[name]).sum() / events), behind))
        return Evaluation(protocol, events, scores, verdict(scores))


class Scorer:
    """Adds up replays of one log into `totals`."""

    def __init__(self, log: Log, actions: int, *, firsts: bool = True) -> None:
        """The log loss is smoothed over so many `actions`. Without `firsts`, a session's first event is not scored."""
        self._scored = np.ones(len(log), bool)
        self._scored[log.sessions.first] = firsts
        self._groups, self._actions = _groups(log, self._scored), actions
        sizes = np.bincount(self._groups)
        self._used = sizes > 0
        self._first_hits: NDArray[np.bool_] | None = None
        self.totals = Totals(sizes[self._used], {}, {})

    def add(self, name: str, replay: Replay) -> None:
        """Score one model."""
        if self._first_hits is None:
            self._first_hits = replay.rank == 0
        sums, gaps, done = np.zeros((5, len(self._used))), np.zeros(_BINS), 0
        for start in range(0, len(self._scored), _CHUNK):
            scored = start + np.flatnonzero(self._scored[start : start + _CHUNK])
            rank, confidence, probability = (column[scored] for column in replay)
            groups, done = self._groups[done : done + len(scored)].astype(np.intp), done + len(scored)
            tops = [(rank >= 0) & (rank < k) for k in (1, 3, 5)]
            loss = -np.log((1 - SMOOTHING) * probability + SMOOTHING / (self._actions + 1))
            figures = [*tops, loss, self._first_hits[scored].astype(np.int8) - tops[0]]
            sums += [np.bincount(groups, figure, len(self._used)) for figure in figures]
            gaps += np.bincount(np.minimum(confidence * _BINS, _BINS - 1).astype(np.intp), confidence - tops[0], _BINS)
        self.totals.sums[name], self.totals.gaps[name] = sums[:, self._used], gaps


def verdict(scores: list[Score]) -> str:
    """Say in one sentence how the first model compares with the simplest and the best of the others."""
    first, *others = scores

    def against(other: Score) -> str:
        gain = other.behind
        if gain.low <= 0 <= gain.high:
            return f"no clear difference from {other.model}"
        return f"{abs(gain.value) * 100:.1f} points {'more' if gain.value > 0 else 'less'} than {other.model}"

    sentence = f"{first.model}'s first guess is right {first.top1.value:.1%} of the time"
    if not others:
        return f"{sentence}."
    best = max(others, key=lambda score: score.top1.value)
    simplest = "" if best is others[-1] else f"{against(others[-1])}, and "
    return f"{sentence}: {simplest}{against(best)}, the best of the rest."
