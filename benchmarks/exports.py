"""How many real exports are read rightly: with no options, and with only the action named.

python -m benchmarks.exports [FOLDER ...]

A folder of your own needs a `readings.toml` with a line for each file, written like those of `READINGS`.
"""

import re
import sys
import tomllib
import warnings
from pathlib import Path

import forehint as fh
from benchmarks.harness import DATA, figure
from forehint.readers import Account

ROLES = ("action", "user", "session", "time")
READINGS = {
    "moodle.xlsx": "Action/Event.name | user | | timecreated",
    "rees46.csv": "event_type | user_id | user_session | event_time",
    "web-tracking.csv.gz": "url/domain | panelist_id | | used_at",
    "progsnap.csv.gz": "EventType | SubjectID | | ServerTimestamp",
    "otto.jsonl": "type | | session | ts",
    "item-views.csv.gz": "item_id | user_id | session_id | eventdate",
    "home-sensors.txt": "Location | | | Start time",
    "snowplow.csv.gz": "event_name | user_id | domain_sessionid | derived_tstamp",
    "ocel2.jsonocel": "type | | Invoice/Payment/Purchase Order/Purchase Requisition | time",
    "shop.csv.gz": "event | client_id | | timestamp",
}
"""The right columns for `ROLES`, with slashes between those that are equally right. `access` is a server's log."""


def answers(reading: str) -> list[list[str]]:
    """Return the right columns for each of `ROLES`. A slash in a name is written twice."""
    fields = (re.split(r"(?<!/)/(?!/)", field) for field in reading.split("|"))
    return [[name.strip().replace("//", "/") for name in names] for names in fields]


def readings_in(folders: list[str]) -> dict[Path, str]:
    """Return the right reading of each file in some folders."""
    tables = {Path(name): tomllib.loads(Path(name, "readings.toml").read_text("utf-8")) for name in folders}
    return {folder / name: reading for folder, readings in tables.items() for name, reading in readings.items()}


def is_right(account: Account, right: list[list[str]]) -> bool:
    """Compare the roles. A lifecycle may join the action, a user agent an address, and a user a session."""
    if right[0] == ["access"]:
        return account.format == "access"
    joined = {"lifecycle:transition", *account.roles.get("agent", [])}
    taken = [account.roles.get(role, []) for role in ROLES]
    spellings = [{",".join(names), ",".join(name for name in names if name not in joined)} for names in taken]
    spellings[2].add(",".join(taken[1] + taken[2]) if taken[2] else "")  # sessions are always kept apart by user
    lacks_owner = not (taken[1] or taken[2]) and set(right[1]) & set(right[2]) - {""}  # which could have been either
    return not lacks_owner and all(spelled.intersection(names) for spelled, names in zip(spellings, right, strict=True))


def verdict(path: Path, right: list[list[str]], **options: str) -> str:
    """Return `right`, `refused`, `warned` for a wrong reading with a caution, or `silent` for one without."""
    try:
        account = fh.read_log(path, **options).account
    except fh.InputError:
        return "refused"
    return "right" if is_right(account, right) else "warned" if account.cautions else "silent"


def main(readings: dict[Path, str]) -> None:
    """Print each file's verdicts, and their totals."""
    verdicts = []
    for path, reading in readings.items():
        right = answers(reading)
        named = {} if right[0] == ["access"] else {"action": right[0][0]}
        verdicts.append((verdict(path, right), verdict(path, right, **named)))
        figure(f"{path.parent.name}/{path.name}", ", ".join(verdicts[-1]))
    unaided, aided = zip(*verdicts, strict=True)
    figure("right with no options", f"{unaided.count('right')} of {len(verdicts)}")
    figure("right once only the action is named", f"{aided.count('right')} of {len(verdicts)}")
    figure("wrong with no warning", f"{sum('silent' in pair for pair in verdicts)} of {len(verdicts)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(readings_in(sys.argv[1:]) or {DATA / "exports" / name: reading for name, reading in READINGS.items()})
