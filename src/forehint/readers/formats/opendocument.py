"""The merged cells of an OpenDocument spreadsheet, which calamine does not report."""

from __future__ import annotations

import io
import re
import zipfile
from xml.parsers import expat

from forehint.core.errors import InputError
from forehint.readers.sources import Source

Merges = list[tuple[tuple[int, int], tuple[int, int]]]
"""The row and column of the first and last cell of each merged range."""

SPANS_ROWS = re.compile(rb"""number-rows-spanned\s*=\s*["'](?!1["'])""")


def merged_rows(source: Source, sheet: str) -> Merges:
    """Return the cells of a sheet that span several rows. Like calamine, this knows elements by their usual prefix."""
    with zipfile.ZipFile(io.BytesIO(source.read())) as archive:
        content = archive.read("content.xml")
    merges: Merges = []
    in_sheet, row, next_row, column = False, 0, 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal in_sheet, row, next_row, column
        if tag == "table:table":
            in_sheet, next_row = attributes.get("table:name") == sheet, 0
        elif tag == "table:table-row":
            row, next_row, column = next_row, next_row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif in_sheet and tag in ("table:table-cell", "table:covered-table-cell"):
            if (height := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                merges.append(((row, column), (row + height - 1, column)))
            column += int(attributes.get("table:number-columns-repeated", 1))

    if SPANS_ROWS.search(content):  # few files have any, and parsing takes longer than calamine's whole read
        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        try:
            parser.Parse(content, True)
        except (expat.ExpatError, ValueError) as error:
            raise InputError(f"{source.name} is damaged: {error}") from error
    return merges
