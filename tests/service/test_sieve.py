import random

from forehint.service.sieve import Sieve


def test_every_added_key_passes_and_few_others_do():
    chance = random.Random(0)
    added, others = ([chance.randbytes(20) for _ in range(50_000)] for _ in range(2))
    sieve = Sieve()
    sieve.add(added)
    saved = Sieve(sieve.bits.tobytes())
    assert saved.passing(added) == added
    assert len(saved.passing(others)) < 0.01 * len(others)
    assert saved.passing([]) == []
