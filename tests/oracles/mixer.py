"""The predictor's formula with dicts and double precision, for events with a user, session and state.

It leaves out times, details, words, and contexts that run out of room.
"""

import math
from collections import defaultdict
from types import SimpleNamespace

ORDERS = [0, 1, 2, 3, 4, 6, 10, 16, 32]
FLOOR = 0.02


def octave(value, most):
    return min(int(math.log2(value)), most)


class LiteralPredictor:
    def __init__(self, min_users=3):
        self.min_users = min_users
        self.contexts = {}
        self.gates = {}
        self.traits = defaultdict(lambda: SimpleNamespace(weight=0, pending=0, squares=0.3))
        self.sessions = defaultdict(lambda: SimpleNamespace(actions=[], state=None, ease=-1))
        self.done = defaultdict(list)
        self.events = 0

    def situations(self, user, session, state):
        """Return the (key, context or None if it is silent) of the present."""
        past, listed, eager = session.actions, [], len(self.contexts) < 2000

        def add(kind, owner, steps, fact=None):
            listed.append((kind, owner, tuple(past[::-1][:steps]), fact))
            return listed[-1]

        def orders(owner, first, last, ahead):
            seen = {}
            for kind in range(first, last):
                if eager or kind <= ahead or seen.get(kind - ahead):
                    seen[kind] = add(kind, owner, ORDERS[kind]) in self.contexts
                if ORDERS[kind] > len(past):
                    break

        orders(user, 0, 9, 3 if session.ease > 400 else 1)
        orders(None, len(self.done[user]) >= 200, 4, 1)
        add(13, user, 0, tuple(past[-2:-1]))
        for kind, steps in [(9, 0), (10, 1)]:
            add(kind, user, steps, state)
            wider = add(kind, None, steps, state)
        if session.state != state and (eager or wider in self.contexts):
            add(11, None, 2, (state, session.state))
        if len(past) <= 12:
            add(12, None, 1, frozenset(past))
        else:
            add(26, user, 1, frozenset(past[-4:]))
        found = [(key, self.contexts.get(key)) for key in listed]
        return [(key, None if key[0] <= 10 and key[1] is None and c and c.users == {user} else c) for key, c in found]

    def gate(self, key, context):
        kind, single, level = key[0], len(context.counts) == 1, octave(context.total, 7)
        steps = [0, 1, 2, 3, 4, 6, 6, 6, 6, 1, 2, 3][kind] if kind < 12 else 0.5
        trust = (0.3 + steps) * (0.2 if single else 0.1) * math.sqrt(level + 1)
        first = SimpleNamespace(weights=[trust, trust, 0.1, 0], squares=[1] * 4)
        return self.gates.setdefault((kind, key[1] is None, single, level), first)

    def visible(self, context, user):
        own = context.users == {user}
        return {a: n for a, n in context.counts.items() if own or len(context.people[a]) >= self.min_users}

    def mix(self, user, session, state):
        present = self.situations(user, session, state)
        mass, score = defaultdict(lambda: FLOOR, {None: FLOOR}), defaultdict(float)
        for key, context in present:
            if context:
                share, lately, other, sharpness = self.gate(key, context).weights
                mass[None] += other * len(context.counts) / (context.total + 0.5)
                for action, count in self.visible(context, user).items():
                    mass[action] += share * count / (context.total + 0.5) + lately * context.lately[action]
                    score[action] += context.votes[action] + sharpness * count / (context.total + 0.5)
        recent, done = [*session.actions[::-1], *[None] * 14], self.done[user]
        power = int(math.log2(len(mass)))
        traits = {None: [("choices", power, len(mass) >= 1.5 * 2**power)]}
        for action in mass.keys() - {None}:
            habit = (
                (octave(done[::-1].index(action) + 1, 12), octave(done.count(action), 9)) if action in done else None
            )
            traits[action] = [("habit", habit)] + [
                ("ago", i, recent[i + 1] == recent[0] and 1 + (recent[i + 2] == recent[1]))
                for i in range(12)
                if recent[i] == action
            ]
        odds = {
            action: mass[action]
            * (1 + (score[action] + sum(self.traits[t].weight for t in traits[action])) / 256) ** 256
            for action in mass
            if action is None or action in done or sum(action in d for d in self.done.values()) >= self.min_users
        }
        return present, mass, traits, {action: value / sum(odds.values()) for action, value in odds.items()}

    def predict(self, state, user, session):
        chances = self.mix(user, self.sessions[user, session], state)[-1]
        return {action: chance for action, chance in chances.items() if action is not None}

    def observe(self, action, state, user, session):
        session = self.sessions[user, session]
        present, mass, traits, chances = self.mix(user, session, state)
        error = defaultdict(float, {a: -chance for a, chance in chances.items()})
        error[action if action in chances else None] += 1
        self.events += 1
        for candidate, names in traits.items():
            for name in names:
                self.traits[name].pending += error[candidate]
        for trait in self.traits.values() if self.events % 16 == 0 else ():
            trait.squares += trait.pending**2
            trait.weight += 0.06 * trait.pending / math.sqrt(trait.squares)
            trait.pending = 0
        for key, context in present:
            if context:
                gate, unit = self.gate(key, context), 1 / (context.total + 0.5)
                counts = self.visible(context, user)
                slopes = [
                    gate.weights[0] * sum(error[a] / mass[a] * n * unit for a, n in counts.items()),
                    gate.weights[1] * sum(error[a] / mass[a] * context.lately[a] for a in counts),
                    gate.weights[2] * error[None] / mass[None] * len(context.counts) * unit,
                    sum(error[a] * n * unit for a, n in counts.items()),
                ]
                for i, slope in enumerate(slopes):
                    gate.squares[i] += slope**2
                    gate.weights[i] += (0.6 * gate.weights[i] if i < 3 else 0.1) * slope / math.sqrt(gate.squares[i])
        for key, _ in present:
            if key not in self.contexts and chances.get(action, 0) >= 0.9 and key[:2] != (10, user):
                continue
            empty = SimpleNamespace(total=0, counts={}, lately={}, votes={}, users=set(), people=defaultdict(set))
            context = self.contexts.setdefault(key, empty)
            for a in context.counts:
                context.votes[a] += 3.0 / max(len(present), 12) / math.sqrt(20 + context.total) * error[a]
                context.lately[a] *= 0.8
            context.total += 1
            context.users.add(user)
            context.people[action].add(user)
            context.counts[action] = context.counts.get(action, 0) + 1
            context.lately[action] = context.lately.get(action, 0) + 0.2 * (context.users == {user})
            context.votes.setdefault(action, 0)
        session.ease += int((int(1000 * chances.get(action, 0)) - session.ease) / 16)
        session.state = state
        session.actions.append(action)
        self.done[user].append(action)
