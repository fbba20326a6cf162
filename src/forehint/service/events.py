"""An event as it is stored, and the checks that it passes on the way in."""
# mypy: disable-error-code="assignment"
# A NewEvent accepts more types than an Event holds. `parse_batch` narrows them in place.

from __future__ import annotations

from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Final, cast

import msgspec
from msgspec import Meta

from forehint.core.errors import InputError
from forehint.readers.labels import tidy
from forehint.readers.masking import mask_field, mask_secrets

MAX_BATCH: Final = 10_000
MAX_LABEL: Final = 2_048
MAX_ID: Final = 256
MAX_ITEMS: Final = 100
"""Details, measures or shown hints in one event."""
_MILLISECONDS_FROM: Final = 1e11  # as seconds this is the year 5138, and as milliseconds 1973

Label = Annotated[str, Meta(max_length=MAX_LABEL)]
Name = Annotated[str, Meta(max_length=MAX_ID)]
Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID)]
Detail = str | bool | int | float | None


class Event(msgspec.Struct, omit_defaults=True, gc=False):
    """A line of the journal and of the export. One with no action only ends its session."""

    user: str | None = None
    session: str | None = None
    time: float | None = None
    state: str | None = None
    action: str | None = None
    next_state: str | None = None
    goal: str | None = None
    cost: float | None = None
    details: dict[str, str] | None = None
    measures: dict[str, float] | None = None
    shown: list[str] | None = None
    end: bool = False
    id: str | int | None = None


class NewEvent(Event, forbid_unknown_fields=True):  # a misspelt "user" must not make an event common knowledge
    """Something that a person did. It needs an action, unless it only ends a session."""

    user: Annotated[Id | int | None, Meta(description="Who did it. Without one, anybody may be shown its labels.")] = (
        None
    )
    session: Annotated[Name | int | None, Meta(description="The visit or case, within this user's.")] = None
    time: Annotated[
        Annotated[float, Meta(ge=0, lt=1000 * _MILLISECONDS_FROM)] | datetime | None,
        Meta(description="Seconds or milliseconds since 1970, or RFC 3339. A time with no offset is UTC."),
    ] = None
    state: Annotated[Label | None, Meta(description="What was visible before the action.")] = None
    action: Annotated[Label | None, Meta(description="What was done.")] = None
    next_state: Annotated[Label | None, Meta(description="What was visible after it.")] = None
    goal: Annotated[Label | None, Meta(description="What the person meant to reach, if that is known.")] = None
    cost: Annotated[Annotated[float, Meta(ge=0, le=1e9)] | None, Meta(description="The effort it took.")] = None
    details: Annotated[
        Annotated[dict[Id, Label | bool | int | float | None], Meta(max_length=MAX_ITEMS)] | None,
        Meta(description="Facts recorded with the action. They inform later predictions."),
    ] = None
    measures: Annotated[
        Annotated[dict[Id, float], Meta(max_length=MAX_ITEMS)] | None,
        Meta(description="Continuous variables. They are stored and exported."),
    ] = None
    shown: Annotated[
        Annotated[list[Label], Meta(max_length=MAX_ITEMS)] | None,
        Meta(description="The actions that were suggested on screen when this one was chosen."),
    ] = None
    end: Annotated[bool | None, Meta(description="The session ends here.")] = False
    id: Annotated[Id | int | None, Meta(description="A user's later events with the same id are ignored.")] = None


Batch = Annotated[list[NewEvent], Meta(max_length=MAX_BATCH)]

_decode_batch = msgspec.json.Decoder(Batch).decode
decode_lines = msgspec.json.Decoder(Event).decode_lines
encode_lines = msgspec.json.Encoder().encode_lines


@lru_cache(8192)
def clean(label: str | None) -> str | None:
    """Return a label as `read_log` would give it: tidy, with no secret, and None if it is empty."""
    return (label and mask_secrets(tidy(label))) or None


def _seconds(time: float | datetime) -> float:
    """Return a date, or milliseconds, as seconds since 1970."""
    if isinstance(time, datetime):
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    return time / 1000


def parse_batch(body: bytes) -> list[Event]:
    """Return the events of a request, or refuse them all."""
    try:
        events = _decode_batch(body)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The body must be a JSON list of events. {error}") from None
    for number, event in enumerate(events):
        if type(event.user) is int or type(event.session) is int:
            event.user, event.session = (None if name is None else str(name) for name in (event.user, event.session))
        event.action, event.state = clean(event.action), clean(event.state)
        if event.session == "" or event.end is None:
            event.session, event.end = event.session or None, event.end or False
        if event.action is None and not event.end:
            raise InputError(f"An event needs an `action`, or `end` - at `$[{number}]`")
        if event.next_state is not None:
            event.next_state = clean(event.next_state)
        if event.goal is not None:
            event.goal = clean(event.goal)
        if event.time is not None and (type(event.time) is not float or event.time >= _MILLISECONDS_FROM):
            event.time = _seconds(event.time)
            if not 0 <= event.time < _MILLISECONDS_FROM:  # such as the year 1, which stands for "unset" in Go and .NET
                raise InputError(f"A `time` must lie between the years 1970 and 5138 - at `$[{number}]`")
        if event.details:
            texts = ((name, _text(value)) for name, value in event.details.items())
            event.details = {name: mask_field(name, text) for name, text in texts if text}
        if event.shown:
            event.shown = [hint for label in event.shown if (hint := clean(label))]
    return cast("list[Event]", events)


def _text(value: Detail) -> str | None:
    return clean(value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()[:MAX_LABEL])
