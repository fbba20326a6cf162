"""From files to a partitioned log. Workers read pieces, one plan is settled, and rows move to their partition."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from forehint.cluster.keys import Pairs, partition_of
from forehint.cluster.partitions import ROWS, PartitionedLog
from forehint.cluster.tasks import Tasks
from forehint.core.checks import check_count
from forehint.core.progress import Progress, part_of, silent
from forehint.readers import Options, Plan, Table, build_log, make_plan, shards
from forehint.readers.planning import CaseSurvey
from forehint.readers.read import SAMPLED_FILES, alignments, announce
from forehint.readers.table import stack
from forehint.readers.users import Links

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from distributed import Client, Future

    from forehint.core.log import Log
    from forehint.readers.names import Wanted

LEAST_ROWS: Final = 250_000
"""A smaller partition would save a second at most, and a model would learn worse from it."""
SAMPLED_ROWS: Final = 20_000
"""From all pieces together, for the plan."""
SURVEYED_ROWS: Final = 10_000_000
"""The cases of so many rows are compared on one worker, at 16 bytes for each case and user."""


def read_log(
    client: Client, source: Any, *, partitions: int | None = None, progress: Progress = silent, **options: Any
) -> PartitionedLog:
    """Have a Dask client's workers read a log, with all events of a user in one partition.

    Args:
        client: The client of a cluster.
        source: Files, a folder or a pattern. The client and every worker must see them at the same paths.
        partitions: How many to make. By default each has up to two million rows.
        progress: Is told how much of the work is done.
        **options: The keywords of `forehint.read_log`.

    Returns:
        The log, which stays on the workers.

    Examples:
        >>> from pathlib import Path
        >>> from forehint.cluster import local_cluster
        >>> _ = Path("events.csv").write_text("user,action\\nana,open\\nbob,reply\\n")
        >>> with local_cluster(1) as client:
        ...     len(read_log(client, "events.csv"))
        2
    """
    if partitions is not None:
        check_count("partitions", partitions)
    checked = Options.of(options)
    files, tasks = shards.find_files(source, checked), Tasks(client)
    spans = [tasks.run("divide", partial(shards.divide, file, checked, ROWS)) for file in files]
    wanted = tasks.result(tasks.run("sample", partial(shards.find_wanted, files[:SAMPLED_FILES], checked)))
    pieces = _Pieces(tasks, shards.pack(chain.from_iterable(tasks.results(spans)), ROWS), checked, wanted, progress)
    parts = pieces.shuffle(partitions or count_partitions(pieces.rows, len(tasks.workers)))
    del pieces  # so that Dask may drop each one that has been dealt out
    log = PartitionedLog(tasks, parts)
    if account := log.take_census(part_of(progress, 1, 2)).account:
        announce(account)
    return log


def count_partitions(rows: int, workers: int) -> int:
    """Return a number of partitions that fit a worker, and that keep all workers equally busy.

    A log that fits in one stays whole, and so gives just what one machine would.
    """
    if rows <= ROWS:
        return 1
    busy = max(1, min(workers, rows // LEAST_ROWS))
    return busy * math.ceil(rows / (busy * ROWS))


class _Pieces:
    """The tables that the workers have read, and the one plan for them all."""

    def __init__(
        self, tasks: Tasks, pieces: list[shards.Piece], options: Options, wanted: Wanted, progress: Progress
    ) -> None:
        self._tasks = tasks
        spread = max(1, SAMPLED_ROWS // len(pieces))
        loaded = [
            tasks.run_for_several("read", partial(_read, piece, options, wanted, spread), 2, near=number)
            for number, piece in enumerate(pieces)
        ]
        self._tables = [table for table, _ in loaded]
        sizes, samples = zip(*tasks.results([sample for _, sample in loaded], part_of(progress, 0, 2)), strict=True)
        *self._starts, self.rows = accumulate(sizes, initial=0)
        self._renamings = alignments(samples)
        sample = stack(list(map(Table.after, map(Table.rename, samples, self._renamings), self._starts)))
        self._blank = replace(shards.shard(sample, np.zeros(0, np.int64)), parts=[], notes=[])
        self._plan = make_plan(sample, options, self._survey)

    def _each(self, work: Callable[..., Any]) -> Iterator[tuple[Callable[..., Any], Future]]:
        """Yield each table, with `work` made to see it under the whole log's columns."""
        for table, renaming, start in zip(self._tables, self._renamings, self._starts, strict=True):
            yield partial(_aligned, work, renaming, self._blank, start), table

    def _pairs(self, first: list[str], second: list[str], parts: int = 1) -> list[Future]:
        each = self._each(partial(_pair, first, second, parts))
        divided = [self._tasks.run_for_several("pair", work, parts, table) for work, table in each]
        return [self._tasks.merged(part) for part in zip(*divided, strict=True)]

    def _survey(self, session: list[str], user: list[str]) -> CaseSurvey:
        parts = self._pairs(session, user, self.rows // SURVEYED_ROWS + 1)
        found = self._tasks.results([self._tasks.run("check", Pairs.cases, part) for part in parts])
        ids, rows, change_hands = zip(*found, strict=True)
        return CaseSurvey(sum(ids), sum(rows), any(change_hands))

    def shuffle(self, partitions: int) -> list[Future]:
        """Start to build each partition's log, from its shard of every piece."""
        tasks, plan = self._tasks, self._plan
        links = [tasks.run("link", work, table) for work, table in self._each(partial(Links.of, plan=plan))]
        aliases = tasks.run("alias", partial(Links.resolve, plan=plan), tasks.merged(links))
        dealt = [
            tasks.run_for_several("deal", partial(work, piece=piece), partitions, table, aliases, near=piece)
            for piece, (work, table) in enumerate(self._each(partial(_deal, plan, partitions)))
        ]
        hands = enumerate(zip(*dealt, strict=True))
        return [tasks.run("build", partial(_build, plan), aliases, *hand, near=number) for number, hand in hands]


def _read(piece: shards.Piece, options: Options, wanted: Wanted, spread: int) -> tuple[Table, tuple[int, Table]]:
    table = shards.load_piece(piece, options, wanted)
    return table, (table.rows_read, shards.telling_rows(table, spread))


def _aligned(
    work: Callable[..., Any],
    renaming: dict[str, str],
    blank: Table,
    start: int,
    table: Table,
    *others: Any,
    **named: Any,
) -> Any:
    return work(stack([blank, table.rename(renaming).after(start)]), *others, **named)


def _pair(first: list[str], second: list[str], parts: int, table: Table) -> Iterator[Pairs]:
    return Pairs.of(table, first, second).divide(parts)


def _deal(plan: Plan, partitions: int, table: Table, aliases: dict[str, str], *, piece: int) -> Iterator[Table]:
    """Yield each partition's shard of a piece. The partitions take turns to account for the rows that were skipped."""
    partition = partition_of(table, plan, partitions, aliases).astype(np.min_scalar_type(partitions))
    order = np.argsort(partition, kind="stable")
    for number, (start, end) in enumerate(pairwise([0, *np.cumsum(np.bincount(partition, minlength=partitions))])):
        yield shards.shard(table, order[start:end], skipped=number == piece % partitions)


def _build(plan: Plan, aliases: dict[str, str], *tables: Table) -> Log:
    return build_log(stack(tables), plan, aliases)
