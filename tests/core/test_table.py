import random

from hypothesis import given
from hypothesis import strategies as st

from forehint.core._table import IntTable


@given(st.lists(st.tuples(st.integers(0, 60) | st.integers(0, 2**63 - 1), st.integers(-3, 9)), min_size=40))
def test_table_equals_a_dict(steps):
    table, literal = IntTable(), {}
    for key, value in steps:
        if value < 0:
            del table[key]
            literal.pop(key, None)
        else:
            table[key] = literal[key] = value
    assert dict(table.to_array().tolist()) == literal
    restored = IntTable()
    restored.update(table.to_array())
    for copy in (table, restored):
        assert [copy[key] for key, _ in steps] == [literal.get(key, -1) for key, _ in steps]


@given(st.integers(0, 999), st.integers(1, 7))
def test_a_growing_table_equals_a_dict_and_its_parts_make_the_whole(seed, parts):
    rng, table, literal = random.Random(seed), IntTable(), {}
    keys = [rng.getrandbits(63) for _ in range(900)]
    for step in range(1000):
        key = rng.choice(keys)
        assert table[key] == literal.get(key, -1)
        if rng.random() < 0.2:
            del table[key]
            literal.pop(key, None)
        else:
            table[key] = literal[key] = step
        if step % 23 == 0:
            rows = [tuple(row) for part in range(parts) for row in table.to_array(part, parts).tolist()]
            assert sorted(rows) == sorted(literal.items())
    restored = IntTable()
    restored.update(table.to_array())
    assert sorted(restored.to_array(0, parts).tolist()) == sorted(table.to_array(0, parts).tolist())
