# cython: infer_types=True, initializedcheck=False
# mypy: disable-error-code="valid-type, has-type, attr-defined"
"""The Predictor's first stage: context mixing, learned online by gradient descent on the log loss.

    P(a) ∝ (FLOOR + Σ_c  λ_c·share_c(a) + μ_c·lately_c(a)) · exp(Σ_c (vote_c(a) + σ_c·share_c(a)) + Σ traits(a))

c runs over the present contexts (`_situations`). The first factor is a mixture whose gates λ and μ depend on the kind
of context and on how often it was seen. The second lets evidence add up: a learned vote per context and action, a
sharpness σ, and a weight per trait (`_traits`). "None of these" is one more outcome, with a gate of its own in each
context. A user who is past the bound on influence (`_influence`) trains a personal copy of the weights.
"""

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.forehint.predict._clock import Clock
from cython.cimports.forehint.predict._contexts import LEVELS, TURN, Actor, Context, Successor, Tally
from cython.cimports.forehint.predict._influence import APART, HEAVY, ORDINARY, Influence
from cython.cimports.forehint.predict._people import person_of, tag_of
from cython.cimports.forehint.predict._ranker import Query
from cython.cimports.forehint.predict._sessions import Session, Step
from cython.cimports.forehint.predict._situations import ALL_KINDS, MOST_SITUATIONS, WIDEST, Situation, Situations
from cython.cimports.forehint.predict._traits import NONE, CandidateTraits, half_octave
from cython.cimports.forehint.predict._vectors import softmax
from cython.cimports.forehint.predict._vocabulary import EVERYBODY
from cython.cimports.forehint.predict._weights import BLOCK, WEIGHTS_BYTES, Gate, Weights
from cython.cimports.libc.limits import INT_MAX
from cython.cimports.libc.math import logf

from forehint.predict import tables
from forehint.predict._situations import phrase
from forehint.predict._weights import restored

if TYPE_CHECKING:  # to a type checker, what is cimported is Any
    from forehint.predict._counting import Counting
else:
    from cython.cimports.forehint.predict._counting import Counting

FLOOR = cython.declare(cython.float, 0.02)
VOTE_RATE = cython.declare(cython.float, 3.5)  # shared among the present contexts
FEW_CONTEXTS = cython.declare(cython.int, 12)  # or among this many, if there are fewer
TRAIT_BATCH = cython.declare(cython.int, 16)  # events between updates of the traits' weights
YOUTH = cython.declare(cython.int, 20_000)  # events during which the gates learn from every one
GATE_STRIDE = cython.declare(cython.int, 3)  # and from one in so many after that
FORESEEN = cython.declare(cython.float, 0.9)  # an event that had this chance is not worth a new context
ROUNDING = cython.declare(cython.double, 1 - 1e-6)  # single precision must not carry a sum of chances past one
# The surprise that an event is charged: at least, at most, and for an action that is new to its user and not shared.
LEAST_SURPRISE = cython.declare(cython.float, 0.25)
MOST_SURPRISE = cython.declare(cython.float, 6)
NOVEL_SURPRISE = cython.declare(cython.float, 9)

TALLY = tables.record(mass="f4", score="f4", error="f4", pull="f4")


class Mixer(Counting):
    """`mix` works out the chances, and `absorb` follows their gradient. A prediction's mix serves the next event.

    The loops read arrays through pointers: with bounds checks a replay takes a quarter longer. Every action code comes
    from a context or a session, and those are checked when a model is loaded.
    """

    def __init__(self, min_users: int, memory_mb: float) -> None:
        Counting.__init__(self, min_users, memory_mb)
        self.pools_users = True
        self.situations, self.traits = Situations(self._contexts), CandidateTraits(self._vocabulary)
        self.clock, self.influence, self.shared = Clock(self._contexts), Influence(), Weights()
        self._set_personal({})
        self._make_tallies(2)

    def _make_tallies(self, room: int) -> None:
        self.tallies, self.actions = np.zeros(room, TALLY), np.zeros(room, np.int32)
        self.masses, self.odds = np.zeros((2, room), np.float32)
        self.tally_of, self.n_mixed = cython.address(self.tallies[1]), 0

    def _set_personal(self, personal: dict) -> None:
        self.personal, self.n_personal = personal, len(personal)
        self.weights, self.weights_of, self.mixed_at = self.shared, EVERYBODY, -1

    def choose_weights(self, user: cython.int) -> cython.int:
        """Use the user's personal weights if they have any, or else the shared ones."""
        if not (0 < user < self.influence.accounts.shape[0] and self.influence.accounts[user].outside):
            user = EVERYBODY
        if user != self.weights_of:
            with cython.gil:
                self.weights, self.weights_of = self.personal.get(user, self.shared), user
        return 0

    def mix(self, query: cython.pointer[Query]) -> cython.int:
        """Find the candidates and their chances, unless that has been done."""
        asked: cython.pointer[Query] = cython.address(self.mixed_for)
        same: cython.bint = asked.session_key == query.session_key and asked.user_key == query.user_key
        same = same and asked.state == query.state and asked.context == query.context and asked.user == query.user
        if same and self.mixed_at == self._generation:
            return 0
        i: cython.int
        tallies, actions = self.tally_of, cython.address(self.actions[0])
        for i in range(self.n_mixed):
            tallies[actions[i]] = Tally(0, 0, 0, 0)
        if self.tallies.shape[0] < self._vocabulary.n_labels + 2:
            with cython.gil:
                self._make_tallies(2 * self._vocabulary.n_labels + 16)
        self.mixed_at = -1
        session: cython.pointer[Session] = cython.address(self._sessions.slots[query.slot])
        experience: cython.longlong = self._vocabulary.users[query.user].events if query.user > EVERYBODY else 0
        self.choose_weights(query.user)
        self.situations.describe(query, session, self.n_details, experience)
        self.add_contexts(session)

        tallies, actions = self.tally_of, cython.address(self.actions[0])
        masses, odds, floor_mass = cython.address(self.masses[0]), cython.address(self.odds[0]), FLOOR
        for i in range(self.n_mixed):
            masses[i] = tallies[actions[i]].mass + floor_mass
        weights: cython.p_float = cython.address(self.weights.traits[0, 0])
        self.traits.score(weights, query.user, session, tallies, actions, self.n_mixed, masses, odds)
        softmax(odds, masses, self.n_mixed)
        self.mixed_for, self.mixed_at = query[0], self._generation
        self.n_mixes += 1
        return 0

    def add_contexts(self, session: cython.pointer[Session]) -> cython.int:
        """List the successors of the present contexts as candidates, and add up their masses and votes."""
        tallies, actions = self.tally_of, cython.address(self.actions[0])
        blocks: cython.p_short = cython.address(self.weights.blocks[0])
        half: cython.float = 0.5
        least: cython.float = 1e-30  # marks a candidate as listed, even where its gates have closed
        n: cython.Py_ssize_t = 1
        actions[0] = NONE
        user: cython.int = self.situations.user
        named: cython.int = user != EVERYBODY
        # Much of what "lately" knows is this very session. Where that is not being learned, it is just a noisier share.
        held_out: cython.bint = session.length > 0 and not session.learned
        for s in range(self.situations.size):
            situation: cython.pointer[Situation] = self.situations.found + s
            context: cython.pointer[Context] = situation.context
            if not context:
                continue
            kind: cython.int = (situation.own + named) * ALL_KINDS + situation.kind
            block: cython.int = blocks[kind] if blocks[kind] >= 0 else self.weights.add_block(kind)
            level: cython.int = half_octave(context.total, 2 * LEVELS - 1) >> 1
            situation.gate = block * BLOCK + (context.size == 1) * LEVELS + level
            gate: cython.pointer[Gate] = cython.address(self.weights.gates[situation.gate])
            unit: cython.float = cython.cast(cython.float, 1) / (context.total + half)
            per_count: cython.float = gate.weight[0] * unit + least
            per_lately: cython.float = gate.weight[1]
            if held_out and not situation.own:
                per_count, per_lately = per_count + per_lately * unit, 0
            sharpness: cython.float = gate.weight[3] * unit
            tallies[NONE].mass += gate.weight[2] * context.size * unit
            successor = cython.cast(cython.pointer[Successor], context + 1)
            own: cython.bint = context.owner == user and named
            for _ in range(min(context.size, WIDEST)):
                if own or successor.people < 0:  # what a few others did here is theirs
                    tally: cython.pointer[Tally] = tallies + successor.action
                    actions[n] = successor.action
                    n += tally.mass == 0
                    tally.mass += per_count * successor.count + per_lately * successor.lately
                    tally.score += sharpness * successor.count + successor.vote
                successor += 1
        self.n_mixed = n
        return 0

    def chance_of(self, action: cython.int) -> cython.float:
        """Return the chance that the last mix gave an action, or 0 if it was no candidate."""
        actions = cython.address(self.actions[0])
        place: cython.int = 0
        i: cython.int
        for i in range(self.n_mixed):
            place += i if actions[i] == action else 0
        return self.odds[place] if place else 0

    def charge(self, query: cython.pointer[Query], action: cython.int, chance: cython.float) -> cython.int:
        """Charge an event to its user, and return their standing."""
        if query.user == EVERYBODY:
            return ORDINARY
        surprise: cython.float = NOVEL_SURPRISE
        if chance or self._vocabulary.may_see(query.user, action):
            surprise = max(min(-logf(chance), MOST_SURPRISE), LEAST_SURPRISE)
        return self.influence.charge(query.user, self._vocabulary.users[query.user].events, surprise)

    def learn_event(
        self, query: cython.pointer[Query], step: cython.pointer[Step], chance: cython.float, standing: cython.int
    ) -> cython.int:
        """Learn the event that the last mix gave `chance`."""
        tallies, actions, odds = self.tally_of, cython.address(self.actions[0]), cython.address(self.odds[0])
        session: cython.pointer[Session] = cython.address(self._sessions.slots[query.slot])
        actual: cython.int = step.action if chance else NONE
        floor_mass = FLOOR
        for i in range(self.n_mixed):
            tally: cython.pointer[Tally] = tallies + actions[i]
            tally.error = (actions[i] == actual) - odds[i]
            tally.pull = tally.error / (tally.mass + floor_mass)

        trains: cython.bint = standing == ORDINARY or self.weights is not self.shared
        if trains:
            self.weights.n_events += 1
            self.traits.add_errors(cython.address(self.weights.traits[1, 0]), session, tallies, actions, self.n_mixed)
            if self.weights.n_events % TRAIT_BATCH == 0:
                self.weights.move_traits()
            if self.weights.n_events < YOUTH or self.weights.n_events % GATE_STRIDE == 0:
                self.correct_gates()

        min_users: cython.int = self._vocabulary.min_users
        # An ordinary user's surprising events are bounded by the allowance, and those that were foreseen by turns.
        turn: cython.int = (INT_MAX if chance < FORESEEN else TURN) if standing == ORDINARY else standing == HEAVY
        actor = Actor(query.user, person_of(query.user_key, min_users), tag_of(query.user_key), turn, min_users)
        rate: cython.float = VOTE_RATE / max(self.situations.size, FEW_CONTEXTS)
        for s in range(self.situations.size):
            at: cython.pointer[Situation] = self.situations.found + s
            if at.start >= 0 or chance < FORESEEN or at.familiar:
                self._contexts.count_for(cython.address(actor), at.key, at.start, step.action, at.width, tallies, rate)
        self.clock.learn(self.weights, trains, query, step, session.time, chance)

        if query.user != EVERYBODY:  # personal weights are made past the bound, and dropped after a while within it
            outside: cython.int = self.influence.accounts[query.user].outside
            if outside >= APART if self.weights is self.shared else outside == 0:
                with cython.gil:
                    if self.personal.pop(query.user, None) is None:
                        self.personal[query.user] = restored(self.shared.to_state())
                    self._set_personal(self.personal)
        return 0

    def correct_gates(self) -> cython.int:
        """Move the gate of each present context along the gradient."""
        tallies = self.tally_of
        places = cython.declare(cython.int[MOST_SITUATIONS])
        gradient = cython.declare(cython.float[4][MOST_SITUATIONS])
        n: cython.int = 0
        half: cython.float = 0.5
        for s in range(self.situations.size):
            context: cython.pointer[Context] = self.situations.found[s].context
            if not context:
                continue
            by_count: cython.float = 0
            by_lately: cython.float = 0
            by_sharpness: cython.float = 0
            successor = cython.cast(cython.pointer[Successor], context + 1)
            own: cython.bint = context.owner == self.situations.user and context.owner != EVERYBODY
            for _ in range(min(context.size, WIDEST)):
                if own or successor.people < 0:
                    tally: cython.pointer[Tally] = tallies + successor.action
                    by_count += tally.pull * successor.count
                    by_lately += tally.pull * successor.lately
                    by_sharpness += tally.error * successor.count
                successor += 1
            places[n] = self.situations.found[s].gate
            gate: cython.pointer[Gate] = cython.address(self.weights.gates[places[n]])
            slopes: cython.p_float = cython.cast(cython.p_float, gradient) + 4 * n
            unit: cython.float = cython.cast(cython.float, 1) / (context.total + half)
            slopes[0], slopes[1] = gate.weight[0] * by_count * unit, gate.weight[1] * by_lately
            slopes[2], slopes[3] = gate.weight[2] * tallies[NONE].pull * context.size * unit, by_sharpness * unit
            n += 1
        self.weights.move_gates(places, cython.cast(cython.p_float, gradient), n)
        return 0

    def notice(
        self,
        query: cython.pointer[Query],
        action: cython.int,
        learn: cython.bint,
        chance: cython.float,
        standing: cython.int,
    ) -> cython.int:
        """Let a later stage see an event, to which the last mix gave `chance`, before the mixer learns it."""
        return 0

    def absorb(self, query: cython.pointer[Query], step: cython.pointer[Step], learn: cython.bint) -> cython.int:
        if not step.outside:
            self.mix(query)
            chance: cython.float = self.chance_of(step.action)
            standing: cython.int = (
                self.charge(query, step.action, chance) if learn else self.influence.standing(query.user)
            )
            self.notice(query, step.action, learn, chance, standing)
            if learn:
                self.learn_event(query, step, chance, standing)
            session: cython.pointer[Session] = cython.address(self._sessions.slots[query.slot])
            session.mark += (cython.cast(cython.int, 1000 * chance) - session.mark) // 16  # see PREDICTABLE
        self.mixed_at = -1
        return 0

    def gather(self, query: cython.pointer[Query], wanted: cython.int) -> cython.int:
        self.mix(query)
        candidates, chances = cython.address(self.candidates[0]), cython.address(self.chances[0])
        actions, masses, odds = (
            cython.address(self.actions[0]),
            cython.address(self.masses[0]),
            cython.address(self.odds[0]),
        )
        n: cython.Py_ssize_t = 0
        for i in range(1, min(self.n_mixed, self.candidates.shape[0])):
            candidates[n], chances[n] = actions[i], odds[i] * ROUNDING
            n += masses[i] > 0
        self.found, self.rest = n, odds[0] * ROUNDING
        self.clock.blend(self.weights, self, query, self._sessions.slots[query.slot].time)
        return 0

    def closing(self, slot: cython.int) -> cython.int:
        self.mixed_at = -1
        return 0

    def footprint(self) -> cython.Py_ssize_t:
        return self._contexts.footprint() + self.n_personal * WEIGHTS_BYTES

    def evidence(self, query: cython.pointer[Query], action: cython.int) -> list:
        found: list = []
        for s in range(self.situations.size):
            situation: cython.pointer[Situation] = cython.address(self.situations.found[s])
            context: cython.pointer[Context] = situation.context
            for i in range(context.size if context else 0):
                successor = cython.cast(cython.pointer[Successor], context + 1) + i
                own: cython.bint = context.owner == query.user and query.user != EVERYBODY
                if successor.action == action and (own or successor.people < 0):
                    gate: Gate = self.weights.gates[situation.gate]
                    share = successor.count / (context.total + 0.5)
                    weight = gate.weight[0] * share + gate.weight[1] * successor.lately
                    facts = [self.fact_texts[j] for j in range(query.n_facts) if situation.facts >> j & 1]
                    words = phrase(situation.kind, list(self._details), facts)
                    found.append((weight, words, situation.steps, successor.count, context.total, own))
        return found

    def _is_familiar(self, state: object, user: object, session: object) -> bool:
        query: Query = self.locate(state, user, session, None)
        self.mix(cython.address(query))
        for s in range(self.situations.size):
            if self.situations.found[s].familiar and self.situations.found[s].start >= 0:
                return True
        return False

    def _forget(self, user_key: int) -> None:
        self._contexts.remove_person(person_of(user_key, self._vocabulary.min_users), self._vocabulary.min_users)
        self.mixed_at = -1

    def _renumber(self, user_map: np.ndarray, label_map: np.ndarray, halve: bool) -> None:
        kept = sorted((weights.n_events, user) for user, weights in self.personal.items() if user_map[user] >= 0)
        if halve and self.n_personal * WEIGHTS_BYTES > self._contexts.footprint():
            kept = kept[(len(kept) + 1) // 2 :]
        else:
            Counting._renumber(self, user_map, label_map, halve)
        if not halve:
            self.influence.renumber(user_map)
        self._set_personal({int(user_map[user]): self.personal[user] for _, user in kept})

    def _memory(self) -> dict:
        weights = self.shared.to_state()
        weights["personal"] = [[user, self.personal[user].to_state()] for user in sorted(self.personal)]
        weights["influence"] = self.influence.to_state(self._vocabulary.n_users)
        return {**Counting._memory(self), "weights": weights}

    def _recall(self, memory: dict) -> None:
        Counting._recall(self, memory)
        weights = memory["weights"]
        self.shared = restored(weights)
        self._set_personal({user: restored(state) for user, state in weights.get("personal", [])})
        if "influence" in weights:  # not in format 1
            self.influence.restore(weights["influence"])

    def _merge_memory(self, memory: dict, user_map: np.ndarray, label_map: np.ndarray) -> None:
        """Add the saved memory of another model, whose users and labels have these codes here."""
        self._contexts.merge(memory["contexts"], user_map, label_map, WIDEST, self._vocabulary.min_users)
        weights = memory["weights"]
        self.shared.merge(restored(weights))
        self.influence.merge(weights["influence"], user_map)
        theirs = {int(user_map[user]): restored(state) for user, state in weights["personal"]}
        self._set_personal(theirs | self.personal)
