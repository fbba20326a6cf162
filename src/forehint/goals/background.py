"""A fit that is made in a thread, so that the call which brought it about need not wait."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from forehint.goals.fit import Fit


def fit_in_background(make: Callable[[], Fit]) -> Future[Fit]:
    """Start making a fit. An executor's thread would hold up the end of the program, and this one does not."""
    future: Future[Fit] = Future()

    def run() -> None:
        try:
            fit = make()
            fit.evidence.warm_up()
            future.set_result(fit)
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="forehint refit", daemon=True).start()
    return future
