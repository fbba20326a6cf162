"""Times as logs spell them, to seconds since 1970. A time with no offset is taken as UTC."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forehint.core.errors import InputError
from forehint.readers import arrays
from forehint.readers.errors import AmbiguityError
from forehint.readers.numbers import NO_NUMBER, cast_numbers, parse_number

if TYPE_CHECKING:
    from numpy.typing import NDArray

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
ORDERS = ("day-first", "month-first")
ONE_DAY, SEVERAL_DAYS = "one-day", "several-days"
"""For times of day with no date: the rows are of one day in any order, or of several days in order."""
ELAPSED = "mm:ss"
DAY = 86_400


class Epoch(NamedTuple):
    """A way to count time other than from 1970."""

    per_second: float
    start: float
    """In seconds since 1970."""
    rival: str = ""
    """The unit since 1970 in which the same numbers make sense too."""
    meaning: str = ""


EPOCHS = {
    "julian": Epoch(1 / DAY, -2_440_587.5 * DAY),
    "webkit": Epoch(1e6, -11_644_473_600),
    "filetime": Epoch(1e7, -11_644_473_600),
    "ticks": Epoch(1e7, -62_135_596_800),
    "spreadsheet": Epoch(1 / DAY, -25_569 * DAY, "s", "a spreadsheet's dates"),
    "apple": Epoch(1, 978_307_200, "s", "Apple's seconds since 2001"),
    "apple-ns": Epoch(1e9, 978_307_200, "ns", "Apple's nanoseconds since 2001"),
}
TIME_FORMATS = ("standard", *ORDERS, "year-first", *PER_SECOND, "compact", ELAPSED, *EPOCHS, ONE_DAY, SEVERAL_DAYS)
"""`standard` is every spelling that needs no choice: ISO 8601, month names, and numbers whose size tells their unit."""

UNREADABLE = np.inf
"""Stands for text that is no time, as NaN stands for an empty cell."""

LATEST = 1e11
"""Seconds to the year 5138. A larger number is in a smaller unit."""
YEAR_1995, YEAR_2000, YEAR_2008, YEAR_2040, YEAR_2100 = (
    dt.datetime(year, 1, 1, tzinfo=dt.UTC).timestamp() for year in (1995, 2000, 2008, 2040, 2100)
)
SAMPLE = 200

MONTHS = (
    "january januari janvier enero janeiro gennaio jänner",
    "february februari février febrero fevereiro febbraio",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei maj",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august augustus augusti août agosto",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro dicembre",
)
"""The names of each month in the languages of western Europe. Their first three letters or more count too."""
FILLERS = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|at|de|à|um|[年月日년월일]")
_ZONES_BY_HOURS: dict[float, str] = {
    **{-10: "hst", -9: "akst", -8: "pst akdt", -7: "pdt mst", -6: "mdt cst", -5: "est cdt", -4: "edt"},
    **{0: "z utc gmt wet", 1: "cet bst west", 2: "cest eet sast", 3: "eest msk", 8: "hkt sgt awst", 9: "jst kst"},
    **{9.5: "acst", 10: "aest", 10.5: "acdt", 11: "aedt", 12: "nzst", 13: "nzdt"},
}
ZONES = {"": 0.0} | {zone: hours for hours, zones in _ZONES_BY_HOURS.items() for zone in zones.split()}
"""Hours ahead of UTC."""

CLOCK = r"\d{1,2}:(?:\d\d?:\d\d?|\d\d)"
PIECES = rf"(?s)^(?P<date>.*?)(?:(?:^|[Tt]|[\s\pZ,:_]+)(?P<clock>{CLOCK})(?:[.,:](?P<fraction>\d+))?(?P<rest>.*))?$"
REST = re.compile(r"(?:([ap])\.?m\.?)? ?([a-z]*) ?(?:([+-])(\d\d?):?(\d\d)?)?(?: ?[(\[].*| [a-z]{3,4})?")
DAY_AND_MONTH = rf"^(?:{CLOCK})?\D*(?P<first>\d\d?)[./-] ?(?P<second>\d\d?)[./-] ?\d\d"
SHORT_DATE = re.compile(r"\D*(\d\d)([./-])\d\d?[./-](\d\d?)(?!\d)")
COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)"
COMPACT += r"(?:[T _-]?([0-2]\d):?([0-5]\d):?([0-5]\d)?([.:]\d+)?(Z|[+-]\d{4})?)?$"
MINUTES = r"^\s*(?P<minutes>\d{1,3}):(?P<seconds>[0-5]\d(?:\.\d+)?)\s*$"
NO_HOURS = r"(?:2[5-9]|[3-9]\d|\d{3}):\d\d|\d+:\d\d\.\d\d+"
"""What shows a column of `MINUTES` to be no time of day."""
RESPELLINGS = {
    r'^["\[]|["\]]$': "",  # as in a server's log that was split into columns, or a time that was saved as JSON
    rf"^(.*[A-Za-z] +\d\d?) +({CLOCK}.*) (\d{{4}})$": r"\1 \3 \2",  # C's `Thu Mar 14 21:05:09 2024`
    rf"^({CLOCK}(?: ?[AaPp][Mm])?),? (\d+[./-]\d+[./-]\d+)$": r"\2 \1",  # the clock before the date
    r"^(\S+\d),? (\d\d?)\.(\d\d)\.(\d\d)": r"\1 \2:\3:\4",  # Italian `14/03/2024 21.05.09`
    r"^(\S+\d),? (\d\d?)[.h](\d\d)": r"\1 \2:\3",  # French `14/03/2024 21h05`
    r"^(\d\d-\d\d-\d{4}):(\d\d)\.(\d\d)$": r"\1 \2:\3",  # `14-03-2024:21.05`
    rf"(?:上午|午前|오전) ?({CLOCK})|({CLOCK}) ص": r" \1\2 AM",
    rf"(?:下午|午後|오후) ?({CLOCK})|({CLOCK}) م": r" \1\2 PM",
}
"""Patterns of rarer spellings, and what turns each into a date followed by a clock."""


def sample(column: pa.ChunkedArray) -> list[str]:
    """Return some of a column's values, from all over it, without the empty ones."""
    rows = np.arange(0, len(column), len(column) // SAMPLE + 1)
    texts = map(arrays.as_text, arrays.take(column, rows))
    return [text.strip() for chunk in texts for text in chunk.to_pylist() if text and not NO_NUMBER.fullmatch(text)]


def find_order(column: pa.ChunkedArray) -> tuple[int, str]:
    """Return the row of the first date with a day above 12, and the order that it shows; or 0 and "standard"."""
    start = 0
    for chunk in column.chunks:
        found = pc.extract_regex(arrays.as_text(chunk), DAY_AND_MONTH).flatten()
        first, second = (cast_numbers(numbers) for numbers in found)
        if (telling := (first > 12) != (second > 12)).any():
            return start + int(telling.argmax()), "day-first" if first[telling.argmax()] > 12 else "month-first"
        start += len(chunk)
    return 0, "standard"


def has_day_and_month(texts: list[str]) -> bool:
    """Return whether any of some values begins with two numbers, either of which could be the day."""
    return any(re.match(DAY_AND_MONTH, text) for text in texts)


def _may_start_with_year(texts: list[str]) -> bool:
    """Return whether dates such as 24-03-14 could as well start with the year, which varies less than the day.

    With slashes or dots, custom puts the year last, so only dates that speak against that are in doubt.
    """
    dates = [date for text in texts if (date := SHORT_DATE.match(text))]
    if not dates or any(not 0 < int(date[3]) <= 31 for date in dates):
        return False
    firsts, lasts = (len({date[part] for date in dates}) for part in (1, 3))
    return firsts < lasts or (firsts == lasts and dates[0][2] == "-")


def find_time_format(column: pa.ChunkedArray, name: str) -> str:
    """Return which of `TIME_FORMATS` a column has."""
    texts = sample(column)
    if has_day_and_month(texts):
        row, order = find_order(column)
        if order == "day-first" and _may_start_with_year([*texts, str(column[row])]):
            raise AmbiguityError(
                f"Dates such as {str(column[row])[:60]!r} in column {name!r} could have the year or the day first. "
                "Pass --time-format year-first or --time-format day-first.",
                time_format="year-first",
            )
        return order
    if 2 * sum(bool(re.match(COMPACT, text)) for text in texts) > len(texts):
        return "compact"
    if all(re.match(MINUTES, text) for text in texts) and any(re.fullmatch(NO_HOURS, text) for text in texts):
        return ELAPSED
    if (unit := re.search(r"[_ (\[](ms|us|ns)[)\]]?$", name.lower())) and all(len(text) < 13 for text in texts):
        return unit[1]
    numbers = [number for text in texts if (number := _number(re.sub(rf" {CLOCK}.*", "", text))) != UNREADABLE]
    return _find_epoch(np.array(numbers), name) if 2 * len(numbers) > len(texts) else "standard"


def busy_order(column: pa.ChunkedArray) -> str | None:
    """Return the order of day and month that puts a busy log on neighbouring days, if the other spreads it over months.

    Either order gives such events the same sequence.
    """
    texts = sample(column)
    dates = [date for text in texts if (date := re.match(DAY_AND_MONTH, text))]
    if len(column) < SAMPLE or not dates:
        return None
    if len(set(texts)) < SAMPLE / 4 and any({int(date[part]) for date in dates} == {1} for part in (1, 2)):
        return None  # the first of each month is as likely as the days of January
    some = pa.chunked_array([arrays.text_array(texts)])
    spans = {order: np.ptp(guess_times(some, "", order) // DAY) for order in ORDERS}
    short, long = sorted(ORDERS, key=spans.__getitem__)
    return short if 0 < 10 * spans[short] < spans[long] else None


def is_plain(column: pa.ChunkedArray) -> bool:
    """Return whether a column of numbers could be times without a guess at another epoch."""
    try:
        return find_time_format(column, "") in ("standard", "compact")
    except AmbiguityError:
        return False


def _find_epoch(numbers: NDArray[np.float64], name: str) -> str:
    """Return the epoch that puts some numbers in this century, if counting from 1970 does not. Zeros mean no time."""
    numbers = numbers[numbers > 0]
    if not len(numbers):
        return "standard"
    usual = _scale(numbers, "standard")
    is_whole = bool((numbers % 1 == 0).all())  # clocks of the 1990s had no fractions, and Apple's mostly do
    if (YEAR_1995 if is_whole else YEAR_2000) <= middle(usual) < YEAR_2100:
        return "standard"
    for time_format, epoch in EPOCHS.items():
        seconds = _scale(numbers, time_format)
        if seconds.min() >= (YEAR_2008 if "apple" in time_format else YEAR_2000) and seconds.max() < YEAR_2040:
            if not epoch.rival:
                return time_format
            raise AmbiguityError(
                f"Times such as {numbers[0]:.15g} in column {name!r} could be {epoch.meaning} or count from 1970. "
                f"Pass --time-format {time_format} or --time-format {epoch.rival}.",
                time_format=time_format,
            )
    if middle(usual) >= YEAR_2100:
        raise AmbiguityError(
            f"Times such as {numbers[0]:.15g} in column {name!r} would lie after 2100. "
            "Give their unit or epoch with --time-format, such as ms, us or webkit.",
            time_format=list(PER_SECOND)[min(int(np.log10(middle(numbers) / LATEST) // 3) + 2, 3)],
        )
    return "standard"


def middle(values: NDArray[Any]) -> float:
    """Return the upper median. NumPy's own imports its masked arrays, which takes longer than reading a small log."""
    return float(np.sort(values)[len(values) // 2])


def _number(text: str) -> float:
    number = parse_number(text, "," if text.count(",") == 1 and "." not in text else ".")
    return UNREADABLE if number is None else number


def _scale(numbers: NDArray[np.float64], time_format: str) -> NDArray[np.float64]:
    if epoch := EPOCHS.get(time_format):
        seconds = np.round(numbers / epoch.per_second + epoch.start, 3 if epoch.per_second < 1 else 6)
        return np.where(numbers == 0, np.nan, seconds)
    if time_format in PER_SECOND:
        return numbers / PER_SECOND[time_format]
    size = np.abs(numbers)
    return numbers / np.select([size < LATEST * unit for unit in PER_SECOND.values()], list(PER_SECOND.values()), 1)


class UnsettledOrderError(Exception):
    """A date, the only argument, needs an order of day and month other than the one in force."""


class UnknownZoneError(Exception):
    """The name of a time zone, the only argument, has no single meaning."""


def _date(text: str, time_format: str) -> float:
    """Return the start of a day."""
    words = [word for word in re.findall(r"\d{1,9}|[^\W\d]+|[^\s.,/-]", text.lower()) if not FILLERS.fullmatch(word)]
    numbers = [word for word in words if word.isdecimal()]
    named = [number for number, month in enumerate(MONTHS, 1) for w in words if len(w) > 2 and f" {w}" in f" {month}"]
    if len(words) != 3 or len(numbers) + len(named) != 3 or len(named) > 1 or max(map(len, numbers)) > 4:
        return float(_scale(np.array(_number(text)), time_format))
    year_first = len(numbers[0]) == 4 or time_format == "year-first"
    year = numbers.pop(0 if year_first else -1)
    month, day = [*named, *map(int, numbers)]
    if not year_first and not named:
        month, day = (day, month) if time_format == "day-first" else (month, day)
        if day <= 12 < month <= 31 or (time_format not in ORDERS and day != month and day <= 12 and month <= 12):
            raise UnsettledOrderError(text)
    try:
        full_year = int(year) if len(year) == 4 else dt.datetime.strptime(year, "%y").year
        return dt.datetime(full_year, month, day, tzinfo=dt.UTC).timestamp()
    except ValueError:
        return UNREADABLE


def _clock(text: str) -> float:
    hours, minutes, seconds = [*map(int, text.split(":")), 0][:3]
    return 3600 * hours + 60 * minutes + seconds if hours <= 24 and minutes < 60 and seconds <= 60 else UNREADABLE


def _offset(text: str) -> float:
    """Return the seconds to add for what follows the clock: the zone, and PM."""
    rest = REST.fullmatch(" ".join(text.lower().split()))
    if rest and rest[2] not in ZONES and (zone_name := re.search(r"\b[A-Z]{1,4}T\b", text)):
        raise UnknownZoneError(zone_name[0])
    if not rest or rest[2] not in ZONES:
        return UNREADABLE
    half, zone, sign, hours, minutes = rest.groups("0")
    ahead = 3600 * ZONES[zone] + (-1 if sign == "-" else 1) * (3600 * int(hours) + 60 * int(minutes))
    return (DAY / 2 if half == "p" else 0) - ahead


def _piece_by_piece(texts: pa.Array, time_format: str) -> NDArray[np.float64]:
    """Read any spelling. Dates, clocks and zones each repeat, so Python sees few of them."""
    texts = pc.utf8_trim_whitespace(texts)
    if arrays.matches(texts[:SAMPLE], "|".join(RESPELLINGS)).any():
        for pattern, replacement in RESPELLINGS.items():
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    date, clock, fraction, rest = pc.extract_regex(texts, PIECES).flatten()
    if (cut := arrays.matches(texts, r"^\s*\d\d:\d\d\.\d\s*$")).any():
        raise AmbiguityError(
            f"The time {texts[int(cut.argmax())].as_py()!r} is only minutes and seconds, as a spreadsheet shortens it. "
            "Save the file with full dates, or keep the file's order with --time ''.",
            time="",
        )
    days = arrays.map_distinct(date, partial(_date, time_format=time_format))
    seconds = arrays.map_distinct(clock, _clock)
    if time_format != "spreadsheet" and arrays.matches(date, r"\d[./ -]\w+[./ -]\d").any():
        days[arrays.matches(date, r"^-?\d{1,8}(?:[.,]\d*)?$")] = UNREADABLE  # among dates, too small to be one
    empty = np.isnan(days) & np.isnan(seconds)
    seconds[arrays.matches(rest, r"(?i)^[\s\pZ]*[ap]\.?m") & (seconds >= DAY / 2) & (seconds < DAY)] -= DAY / 2
    fractions = cast_numbers(pc.replace_substring_regex(fraction, r"^\d*$", r"0.\00"))
    total = np.nansum([days, seconds, arrays.map_distinct(rest, _offset), fractions], axis=0)
    return np.where(empty, np.nan, total)


def _elapsed(text: str) -> float:
    if found := re.match(MINUTES, text):
        return 60 * int(found["minutes"]) + float(found["seconds"])
    return np.nan if NO_NUMBER.fullmatch(text.strip()) else UNREADABLE


def _by_pattern(text: str, pattern: str) -> float:
    try:
        moment = dt.datetime.strptime(text.strip(), pattern)
    except (ValueError, re.error):
        return np.nan if NO_NUMBER.fullmatch(text.strip()) else UNREADABLE
    return moment.replace(tzinfo=moment.tzinfo or dt.UTC).timestamp()


def as_timestamps(array: pa.Array) -> pa.Array:
    """Return text that is all ISO 8601, with offsets or without, as timestamps. Return anything else unchanged."""
    for zone in ("UTC", None) if arrays.is_text(array.type) else ():
        try:
            array[:SAMPLE].cast(pa.timestamp("us", zone))  # a long cast that fails is slow
            return array.cast(pa.timestamp("us", zone))
        except pa.ArrowInvalid:
            continue
    return array


def _typed(array: pa.Array) -> NDArray[np.float64]:
    ticks = array.cast(pa.int64()).cast(pa.float64(), safe=False)
    return arrays.to_numpy(ticks, np.nan) / PER_SECOND[array.type.unit]


def _parse_chunk(array: pa.Array, time_format: str) -> NDArray[np.float64]:
    kind = array.type
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return _typed(array)
    if "%" in time_format:
        return arrays.map_distinct(array, partial(_by_pattern, pattern=time_format))
    if time_format == ELAPSED:
        return arrays.map_distinct(array, _elapsed)
    if time_format == "compact":
        spelled = pc.replace_substring_regex(arrays.as_text(array), COMPACT, r"\1-\2-\3 \4:\5:\6\7\8")
        array, time_format = pc.replace_substring_regex(spelled, r" ::$|:(Z|[+-]\d{4})?$", r"\1"), "standard"
    elif not arrays.is_number(kind):
        array = arrays.as_text(array)
    if pa.types.is_timestamp((stamps := as_timestamps(array)).type):
        return _typed(stamps)
    try:
        cast_numbers(array[:SAMPLE])
        return _scale(cast_numbers(array), time_format)
    except pa.ArrowInvalid:
        return _piece_by_piece(array, time_format)


def parse_times(column: pa.ChunkedArray, time_format: str, where: Callable[[int], str]) -> NDArray[np.float64]:
    """Return seconds since 1970, NaN or `UNREADABLE`. `where` names a row for a message."""
    try:
        chunks = arrays.in_parallel(partial(_parse_chunk, time_format=time_format), column.chunks)
    except UnknownZoneError as error:
        row = arrays.column_matches(column, error.args[0]).argmax()
        raise AmbiguityError(
            f"{where(int(row))}: the time zone {error.args[0]!r} is unknown or has several meanings. Replace it with "
            "an offset such as +05:30 or, if all rows have it, write it into a pattern for --time-format. "
            "--time '' keeps the file's order.",
            time="",
        ) from None
    except UnsettledOrderError as error:
        date = error.args[0]
        row = arrays.column_matches(column, rf"^\s*\Q{date}\E").argmax()
        problem = f"is not {time_format}" if time_format in ORDERS else "could have the day or the month first"
        raise AmbiguityError(
            f"{where(int(row))}: the date {date!r} {problem}. All dates must have one order: "
            "pass --time-format day-first or --time-format month-first.",
            time_format="month-first" if arrays.column_matches(column, "[AP]M").any() else "day-first",
        ) from None
    seconds = np.concatenate([np.zeros(0), *chunks])
    seconds[(seconds >= LATEST) | (seconds <= -LATEST / 2)] = UNREADABLE
    return seconds


def joined(*columns: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return one column of text for a date, a time of day and perhaps a zone.

    The date may be three columns, from the year to the day, and the time of day up to three, from the hour on.
    """

    def join(parts: list[Any], mark: str) -> pa.ChunkedArray:
        return pc.binary_join_element_wise(*parts, arrays.text_array([mark])[0], null_handling="replace")

    def are_digits(text: pa.ChunkedArray, most: int) -> bool:
        return all(re.fullmatch(rf"\d{{1,{most}}}(?:\.0)?", value) for value in sample(text))

    def bare(text: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.replace_substring_regex(text, r"^\s+|(?:\.0)?\s*$", "")

    texts = [
        pa.chunked_array([arrays.as_text(chunk).cast(pa.large_string()) for chunk in column.chunks], pa.large_string())
        for column in columns
    ]
    if texts[2:] and are_digits(texts[0], 4):
        texts[:3] = [join(list(map(bare, texts[:3])), "-")]
    if texts[1:] and are_digits(texts[1], 2):
        clock = [*(pc.utf8_lpad(bare(text), 2, "0") for text in texts[1:]), arrays.text_array(["00"])[0]]
        texts[1:] = [join(clock[:3], ":")]
    elif texts[1:] and are_digits(texts[1], 6):  # `2105` or `210509`, perhaps without its first zeros
        clock = pc.utf8_lpad(bare(texts[1]), 4 if are_digits(texts[1], 4) else 6, "0")
        texts[1] = pc.replace_substring_regex(pc.replace_substring_regex(clock, r"(\d\d)", r"\1:"), ":$", "")
    texts[0] = pc.replace_substring_regex(texts[0], r"[T ]00:00:00(?:\.0+)?Z?$", "")
    texts[0] = pc.replace_substring_regex(texts[0], r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
    return join(texts, " ")


def guess_times(column: pa.ChunkedArray, name: str, time_format: str | None = None) -> NDArray[np.float64]:
    """Return the likeliest reading of a column, with NaN for what is no time. It serves as evidence only."""
    try:
        seconds = parse_times(column, time_format or find_time_format(column, name), str)
    except InputError as error:
        if isinstance(error, AmbiguityError) and "time_format" in error.options and not time_format:
            return guess_times(column, name, error.options["time_format"])
        return np.full(len(column), np.nan)
    return np.where(seconds == UNREADABLE, np.nan, seconds)
