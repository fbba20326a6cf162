# cython: infer_types=True, initializedcheck=False
# mypy: disable-error-code="valid-type, has-type, index, attr-defined"
"""The chain of instances of Nearest Sequence Memory.

The history index counts matches but does not say where they are, and here each match carries a q value of its own.
"""

import cython
import numpy as np

from forehint.predict import tables

Instance = cython.struct(
    before=cython.int,  # the action that led here, or -1 at the start of an episode
    arrival=cython.double,  # and its reward
    action=cython.int,
    reward=cython.double,
    q=cython.double,
    earlier=cython.longlong,  # the time of the last instance with the same observation
    match=cython.longlong,  # how many steps back it matched the history …
    matched=cython.longlong,  # … at this time
)
INSTANCE = tables.record(
    before="i4", arrival="f8", action="i4", reward="f8", q="f8", earlier="i8", match="i8", matched="i8"
)


@cython.final
@cython.cclass
class Chain:
    """A ring of the latest instances, and for each action the k of them that best match the present."""

    k: cython.int
    initial: cython.double  # the vote of a neighbour that is missing
    now: cython.longlong
    ring: Instance[::1]
    latest: dict  # per observation, the time of its last instance
    voters: cython.int[:, ::1]  # per action, places in the ring, nearest first
    votes: cython.int[::1]

    def __init__(self, actions: int, k: int, capacity: int, initial: float) -> None:
        self.k, self.initial, self.now, self.latest = k, initial, 0, {}
        self.ring = np.zeros(capacity + 2, INSTANCE)  # with the present, and the predecessor of the oldest
        self.voters, self.votes = np.zeros((actions, k), np.int32), np.zeros(actions, np.int32)

    def arrive(self, before: cython.int, arrival: cython.double, observation: int) -> list:
        """Find the voters for the present, and return each action's Q value: the mean q of its voters."""
        size: cython.longlong = self.ring.shape[0]
        time: cython.longlong = self.latest.get(observation, -1)
        self.ring[self.now % size] = Instance(before, arrival, 0, 0, 0, time, 0, -2)
        self.votes[:] = 0
        # Newest first, so that ties go to recent instances and a predecessor still holds the last step's match.
        while time >= 0 and time > self.now - size + 1:
            place: cython.int = time % size
            instance: cython.pointer[Instance] = cython.address(self.ring[place])
            previous: cython.pointer[Instance] = cython.address(self.ring[place - 1 if place else size - 1])
            instance.match, instance.matched = instance.before == before and instance.arrival == arrival, self.now
            if instance.match and before >= 0 and previous.matched == self.now - 1:
                instance.match += previous.match
            self._offer(place, instance.action, instance.match)
            time = instance.earlier

        values: list = []
        for action in range(self.votes.shape[0]):
            total: cython.double = (self.k - self.votes[action]) * self.initial
            for rank in range(self.votes[action]):
                total += self.ring[self.voters[action, rank]].q
            values.append(total / self.k)
        return values

    @cython.cfunc
    @cython.exceptval(-1)
    def _offer(self, place: cython.int, action: cython.int, match: cython.longlong) -> cython.int:
        rank: cython.int = self.votes[action]
        if rank < self.k:
            self.votes[action] += 1
        while rank > 0 and self.ring[self.voters[action, rank - 1]].match < match:
            if rank < self.k:
                self.voters[action, rank] = self.voters[action, rank - 1]
            rank -= 1
        if rank < self.k:
            self.voters[action, rank] = place
        return 0

    def leave(self, observation: int, action: cython.int, reward: cython.double) -> list:
        """Keep the present as an instance. Return its place, and then those of its action's voters."""
        place: cython.int = self.now % self.ring.shape[0]
        self.ring[place].action, self.ring[place].reward = action, reward
        self.latest[observation] = self.now
        self.now += 1
        return [place, *[self.voters[action, rank] for rank in range(self.votes[action])]]

    def update(self, places: list, later: cython.double, rate: cython.double) -> None:
        """Set the new instance's q to its reward plus what comes `later`, and move each voter's toward the same."""
        share: cython.double = 1
        place: cython.int
        for place in places:
            self.ring[place].q += share * (self.ring[place].reward + later - self.ring[place].q)
            share = rate
