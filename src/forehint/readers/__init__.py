"""Files and frames to `Log`. `read_log` is `load_table`, `make_plan` and `build_log` in turn.

Names load on first use, so that a program that only masks labels never imports Arrow.
"""

from typing import TYPE_CHECKING

from forehint.core.lazy import exports

if TYPE_CHECKING:
    from forehint.readers.account import Account
    from forehint.readers.build import build_log
    from forehint.readers.errors import ReadingWarning
    from forehint.readers.findings import find_leaks, find_warnings
    from forehint.readers.masking import mask_secrets
    from forehint.readers.options import Options
    from forehint.readers.plan import Plan
    from forehint.readers.planning import make_plan
    from forehint.readers.read import load_table, read_log, read_table
    from forehint.readers.table import Table
else:
    __getattr__ = exports(
        __name__,
        account="Account",
        build="build_log",
        errors="ReadingWarning",
        findings="find_leaks find_warnings",
        masking="mask_secrets",
        options="Options",
        plan="Plan",
        planning="make_plan",
        read="load_table read_log read_table",
        table="Table",
    )

__all__ = [
    "Account",
    "Options",
    "Plan",
    "ReadingWarning",
    "Table",
    "build_log",
    "find_leaks",
    "find_warnings",
    "load_table",
    "make_plan",
    "mask_secrets",
    "read_log",
    "read_table",
]
