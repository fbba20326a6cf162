"""`forehint serve`"""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from forehint.cli.output import progress_bar, say


def run(
    data: Annotated[Path, typer.Option(metavar="DIR", help="Where events and models are kept.")],
    port: Annotated[int, typer.Option("--port", min=0, max=65535, metavar="PORT", help="0 takes a free one.")] = 8470,
    model: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="An advisor or next-action model to start from, a goal model to serve, or both."
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A site whose pages may call, with a user's token.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that a proxy passes on. Needs a token.")
    ] = None,
    memory: Annotated[int, typer.Option(min=512, metavar="MB", help="The cap on memory, workers included.")] = 1024,
    relearn: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="The least pause between relearnings. 0: only on request.")
    ] = 1,
    keep: Annotated[
        float | None, typer.Option(min=0, metavar="DAYS", help="Remove older events. By default all are kept.")
    ] = None,
    holdout: Annotated[
        float, typer.Option(min=0, max=1, metavar="SHARE", help="The users who get frecency and no hints, to compare.")
    ] = 0,
    rate: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The owner's requests a second. By default 50,000.")
    ] = None,
) -> None:
    """Learn from events and answer over HTTP. The owner's token is read from FOREHINT_TOKEN."""
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # the first write to a huge page pauses questions for 4 ms
    from forehint.service.serve import serve
    from forehint.web import OWNER_RATE, TOKEN_VARIABLE, Access

    access = Access(host, os.environ.get(TOKEN_VARIABLE), hosts=allow_host or (), origins=allow_origin or ())
    with ExitStack() as loading:

        def ready(url: str, events: int) -> None:
            loading.close()
            say(f"Serving {events:,} events from {data} at {url}", f"The API is described at {url}/docs. Ctrl-C stops.")
            sys.stdout.flush()

        serve(
            data,
            access,
            port=port,
            models=model or (),
            memory_mb=memory,
            pause=relearn or None,
            keep_seconds=None if keep is None else keep * 86_400,
            holdout=holdout,
            owner_rate=rate or OWNER_RATE,
            ready=ready,
            progress=loading.enter_context(progress_bar("Replaying events")),
        )
