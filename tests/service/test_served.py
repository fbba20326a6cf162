"""What questions wait for, while a batch is on its way."""

import asyncio

from forehint.advisor.events import Event
from forehint.core.progress import silent
from forehint.service.served import ServedAdvisor


def test_a_question_waits_for_answered_batches_only(data):
    options = {"model": None, "guidance": None, "pause": None, "keep_seconds": None}
    batch = [Event(user="ana", action="open") for _ in range(2_999)] + [Event(user="ana", action="last")]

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
    assert len(meanwhile) > 100
    assert not any(meanwhile)
    assert (accepted, afterwards) == (3_000, True)
