"""Numbers and labels in sentences."""

from typing import Final

LONGEST_LABEL: Final = 80
"""Characters shown of a label. A longer one loses its middle."""


def counted(count: int, noun: str) -> str:
    """Return a count and its noun, such as `1,204 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def short(label: str, most: int = LONGEST_LABEL) -> str:
    """Return at most `most` characters of a label. Its end is kept, since paths and URLs often differ only there."""
    return label if len(label) <= most else f"{label[: most - most // 3 - 1]}…{label[-(most // 3) :]}"
