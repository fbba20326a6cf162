"""What questions wait for, while a batch is on its way."""

import asyncio

import pytest

from forehint.advisor.events import Event
from forehint.core.progress import silent
from forehint.service.served import ServedAdvisor


@pytest.mark.parametrize("duplicates", [0, 1])
def test_a_question_waits_for_answered_batches_only(data, duplicates):
    options = {"model": None, "guidance": None, "pause": None, "keep_seconds": None}
    batch = [Event(user="ana", action="open", id=str(n % 2_999)) for n in range(2_999 + duplicates)] + [
        Event(user="ana", action="last")
    ]

    async def main(advisor):
        def has_learned_it():
            return "last" in dict(advisor.session("ana").next_actions(k=9))

        receiving, meanwhile = asyncio.create_task(advisor.receive(batch)), []
        while not receiving.done():
            meanwhile += [has_learned_it()] if advisor.stats()["events"] else []
            await asyncio.sleep(0)
        return meanwhile, await receiving, has_learned_it()

    with ServedAdvisor(data, **options, memory_mb=512, holdout=0, progress=silent) as advisor:
        meanwhile, accepted, afterwards = asyncio.run(main(advisor))
    assert len(meanwhile) > 10
    assert not any(meanwhile)
    assert (accepted, afterwards) == (3_000, True)
