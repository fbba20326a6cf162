"""Turns templates into pages that need no other file, and in which a label is only ever text."""

from __future__ import annotations

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import forehint
from forehint.core.wording import counted, short
from forehint.report.text import fold, percent, visible


@cache
def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("assets", name).read_text("utf-8"))


def content_security_policy() -> str:
    """Return the policy that every page carries: its own style and script, and no request of any kind."""
    style, script = (
        base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode() for name in ("page.css", "page.js")
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("forehint.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
    )
    environment.filters |= {"short": short, "percent": percent, "number": "{:,}".format, "fold": fold}
    environment.globals |= {"asset": _asset, "count": counted}
    environment.globals |= {"policy": content_security_policy(), "version": forehint.__version__}
    return environment


def render(template: str, **context: Any) -> str:
    """Return a template filled in. One that extends `base.html` needs a `title`."""
    return _environment().get_template(template).render(context)
