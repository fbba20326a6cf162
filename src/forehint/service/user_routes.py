"""The routes that a user's token may call. Each is a thin door onto a call of the live session."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Final

import msgspec
from fastapi import APIRouter, Query, Request, Response
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from forehint.advisor.events import MAX_BATCH, Batch, parse_batch
from forehint.advisor.session import Session
from forehint.core.errors import ForehintError
from forehint.service import schemas
from forehint.service.callers import live_caller, on_behalf
from forehint.service.served import ServedAdvisor
from forehint.web import MAX_BODY, RateLimit, too_often

USER_EVENT_RATE, USER_BYTE_RATE = 100, 50_000
"""What may be sent each second with one user's token, after a first full batch."""
USER_ERASURE_RATE, USER_ERASURES_AT_ONCE = 0.1, 5
"""Erasing a label rewrites the models, so one user's token may do it only so often."""

_LARGE_BODY: Final = 32 * 2**10  # is checked in a thread, so that other requests get turns
_EVENT: Final = {"user": "ana", "session": "s1", "state": "inbox", "action": "reply"}
_WHO: Final = ("tenant", "user", "session")


def as_objects(answer: Any) -> Any:
    """Return an answer with its named tuples as JSON's objects."""
    if isinstance(answer, list):
        return list(map(as_objects, answer))
    if isinstance(answer, dict):
        return {name: as_objects(part) for name, part in answer.items()}
    return as_objects(answer._asdict()) if hasattr(answer, "_asdict") else answer


def _json(answer: dict[str, Any]) -> Response:
    return Response(msgspec.json.encode(as_objects(answer), enc_hook=float), media_type="application/json")


def _batch_schema() -> dict[str, Any]:
    """Describe a batch to FastAPI. msgspec checks it, as it does the events of every other advisor."""
    (batch,), parts = msgspec.json.schema_components([Batch])
    content = {"schema": batch | {"items": parts["NewEvent"]}, "example": [_EVENT]}
    return {"requestBody": {"required": True, "content": {"application/json": content}}}


def _session_and_options(
    advisor: ServedAdvisor, request: Request, asked: schemas.SessionQuestion
) -> tuple[Session, dict[str, Any]]:
    tenant, user = on_behalf(live_caller(request, advisor), asked.tenant, asked.user)
    options = {name: getattr(asked, name) for name in asked.model_fields_set if name not in _WHO}
    return advisor.session(user, asked.session, tenant=tenant), options


def skipping_router(app: ASGIApp, advisor: ServedAdvisor) -> ASGIApp:
    """Answer `GET /v1/next` ahead of FastAPI, whose router takes longer than the answer. A refusal is left to it."""

    async def answering(scope: Scope, receive: Receive, send: Send) -> None:
        respond = app
        if scope.get("method") == "GET" and scope["path"] == "/v1/next":
            query = (request := Request(scope)).query_params
            given = {name: query.getlist(name) if name in ("allowed", "exclude") else query[name] for name in query}
            with suppress(ValidationError, HTTPException, ForehintError):
                live, options = _session_and_options(advisor, request, schemas.NextQuestion.model_validate(given))
                respond = _json({"guesses": live.next_actions(**options)})
        await respond(scope, receive, send)

    return answering


def _add_questions(router: APIRouter, advisor: ServedAdvisor) -> None:
    def question(path: str, asks: Any, gives: Any, *, is_quick: bool = False) -> Callable[[Any], None]:
        """Offer a question by GET and by POST. Unless it is quick, it is answered in a thread."""

        def offer(answer: Callable[..., dict[str, Any]]) -> None:
            async def by_post(request: Request, asked: asks) -> Response:
                live, options = _session_and_options(advisor, request, asked)
                return _json(answer(live, **options) if is_quick else await asyncio.to_thread(answer, live, **options))

            async def by_get(request: Request, asked: Annotated[asks, Query()]) -> Response:
                return await by_post(request, asked)

            for add, endpoint, name in (
                (router.get, by_get, answer.__name__),
                (router.post, by_post, f"{answer.__name__}_by_post"),
            ):
                add(path, response_model=gives, name=name, description=answer.__doc__)(endpoint)

        return offer

    @question("/v1/next", schemas.NextQuestion, schemas.GuessesAnswer, is_quick=True)
    def next_actions(live: Session, **options: Any) -> dict[str, Any]:
        """The likeliest next actions, best first. Every acknowledged event has been learned."""
        return {"guesses": live.next_actions(**options)}

    @question("/v1/goals", schemas.GoalsQuestion, schemas.GoalsAnswer)
    def goals(live: Session, **options: Any) -> dict[str, Any]:
        """What the session is most likely trying to reach, best first."""
        return {"guesses": live.goals(**options), "situation": live.situation(options.get("state"))}

    @question("/v1/suggestions", schemas.HintsQuestion, schemas.HintsAnswer)
    def hints(live: Session, **options: Any) -> dict[str, Any]:
        """The hints that are worth an interruption; often none. Put those you show in the next event's `shown`."""
        return {"suggestions": live.hints(**options)}

    @question("/v1/shortcuts", schemas.ShortcutsQuestion, schemas.ShortcutsAnswer)
    def shortcuts(live: Session, **options: Any) -> dict[str, Any]:
        """The one-click jumps that would together save the most."""
        return {"shortcuts": live.shortcuts(**options)}

    @question("/v1/routines", schemas.RankedQuestion, schemas.RoutinesAnswer)
    def routines(live: Session, k: int = 3, state: str | None = None) -> dict[str, Any]:
        """The routines that this user may see, and an offer to finish one that the session has begun, in any state."""
        return {"routines": live.routines(k), "offer": live.routine()}

    @question("/v1/situation", schemas.SituationQuestion, schemas.SituationAnswer)
    def situation(live: Session, **options: Any) -> dict[str, Any]:
        """The hidden state that the session's history reveals."""
        return {"situation": live.situation(**options)}

    @question("/v1/outcome", schemas.SessionQuestion, schemas.OutcomeAnswer)
    def outcome(live: Session) -> dict[str, Any]:
        """The chance that the session reaches the outcome, and the time that it has left."""
        return {"outcome": live.outcome()}

    @question("/v1/args", schemas.ArgsQuestion, schemas.ArgsAnswer, is_quick=True)
    def predict_args(live: Session, **options: Any) -> dict[str, Any]:
        """The likeliest values of an action's arguments."""
        return {"args": live.predict_args(**options)}

    @question("/v1/rank", schemas.RankQuestion, schemas.GuessesAnswer)
    def rank(live: Session, **options: Any) -> dict[str, Any]:
        """The candidates that match what has been typed, best first. Put `query` in the event of the one picked."""
        return {"guesses": live.rank(**options)}


def user_routes(advisor: ServedAdvisor) -> APIRouter:
    """Return the routes for events, questions and a user's own corrections."""
    router = APIRouter()
    event_rate, byte_rate = RateLimit(USER_EVENT_RATE, MAX_BATCH), RateLimit(USER_BYTE_RATE, MAX_BODY)
    erasure_rate = RateLimit(USER_ERASURE_RATE, USER_ERASURES_AT_ONCE)

    @router.post("/v1/events", response_model=schemas.Receipt, openapi_extra=_batch_schema())
    async def events(request: Request) -> Response:
        """Store and learn a batch, whole or not at all. The answer comes once it is on disk."""
        body, caller = await request.body(), live_caller(request, advisor)
        own = caller.tenant, caller.user
        if caller.user is not None and (wait := byte_rate.wait(own, len(body))):
            raise too_often(wait, f"{USER_BYTE_RATE:,} bytes")
        batch = await asyncio.to_thread(parse_batch, body) if len(body) > _LARGE_BODY else parse_batch(body)
        if caller.user is not None:
            for event in batch:
                if event.user is None:
                    raise HTTPException(403, "With a user's token, every event must name that user.")
                event.tenant, _ = on_behalf(caller, event.tenant, event.user)
            if wait := event_rate.wait(own, len(batch)):
                raise too_often(wait, f"{USER_EVENT_RATE} events")
        new = await advisor.receive(batch)
        return _json({"accepted": new, "duplicates": len(batch) - new})

    _add_questions(router, advisor)

    @router.post("/v1/dismiss")
    async def dismiss(request: Request, about: schemas.AboutAction) -> schemas.Done:
        """Lower a suggestion for a user who has turned it down."""
        tenant, user = on_behalf(live_caller(request, advisor), about.tenant, about.user)
        await asyncio.to_thread(advisor.dismiss, about.action, user=user, tenant=tenant)
        return schemas.Done()

    @router.post("/v1/forget-action")
    async def forget_action(request: Request, about: schemas.AboutAction) -> schemas.Done:
        """Erase a label from the models and the store: from one user's events or, for the owner, from everybody's."""
        tenant, user = on_behalf(caller := live_caller(request, advisor), about.tenant, about.user)
        if caller.user is not None and (wait := erasure_rate.wait((tenant, user))):
            raise too_often(wait, f"{USER_ERASURE_RATE} erasures")
        await advisor.in_turn(advisor.forget_action, about.action, user=user, tenant=tenant)
        return schemas.Done()

    return router
