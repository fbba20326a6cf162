"""Lays a small directed graph out in rows, from the top down (Sugiyama, Tagawa and Toda 1981)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import Final, NamedTuple

import numpy as np

GAP: Final = 14
"""The least room between two things in a row."""
SWEEPS: Final = 12

Pair = tuple[int, int]


class Layers(NamedTuple):
    """The row and centre of each point. The first points are the nodes; the others are bends of the edges."""

    rows: list[int]
    centres: list[float]
    routes: list[list[int]]
    """For each edge, its point in every row that it meets, from the top."""


def lay_out(widths: Sequence[float], edges: Mapping[Pair, float], root: int, room: float) -> Layers:
    """Place nodes so that heavy edges point down and few cross. The nodes of a row take at most `room` together."""
    downward = _orient(len(widths), edges, root)
    rows, routes = _rank(widths, downward, root, room), []
    for edge in edges:
        upper, lower = sorted(edge, key=rows.__getitem__)
        bends = range(rows[upper] + 1, rows[lower])
        routes.append([upper, *range(len(rows), len(rows) + len(bends)), lower])
        rows.extend(bends)
    sizes = np.append(widths, np.zeros(len(rows) - len(widths))) + GAP
    segments = [segment for route in routes for segment in pairwise(route)]
    members = [[point for point, row in enumerate(rows) if row == number] for number in range(max(rows) + 1)]
    width = max(room, *(float(sizes[row].sum()) for row in members))
    return Layers(rows, _arrange(members, segments, sizes, width), routes)


def _orient(size: int, edges: Mapping[Pair, float], root: int) -> np.ndarray:
    """Return [upper, lower]: whether one node must lie above another. Edges that would close a cycle point up."""
    above = np.eye(size, dtype=bool)

    def put(upper: int, lower: int) -> None:
        if above[lower, upper] or lower == root:
            upper, lower = lower, upper
        above[np.ix_(above[:, upper], above[lower])] = True

    # Each node first hangs below its heaviest way in, or failing that out, so that side trips stay near their start.
    heaviest, reached = sorted(edges, key=lambda edge: -edges[edge]), {root}
    either_way = [*heaviest, *((b, a) for a, b in heaviest)]
    while edge := next(((a, b) for a, b in either_way if a in reached and b not in reached), None):
        put(*edge)
        reached.add(edge[1])
    for edge in heaviest:
        put(*edge)
    return above & ~np.eye(size, dtype=bool)


def _rank(widths: Sequence[float], above: np.ndarray, root: int, room: float) -> list[int]:
    """Return the highest row for each node that has room and lies below all that must be above it."""
    rows, used = np.zeros(len(widths), int), np.zeros(len(widths) + 1)
    for node in sorted(range(len(widths)), key=lambda node: (node != root, above[:, node].sum())):
        row = rows[above[:, node]].max(initial=-1) + 1
        while used[row] and used[row] + widths[node] + GAP > room:
            row += 1
        rows[node] = row
        used[row] += widths[node] + GAP
    return rows.tolist()


def _arrange(members: list[list[int]], segments: list[Pair], sizes: np.ndarray, width: float) -> list[float]:
    """Order each row by where its neighbours lie, sweeping down and up; keep the best order, and straighten it."""
    centres = np.full(len(sizes), width / 2)
    linked = np.zeros((len(sizes), len(sizes)), bool)
    for upper, lower in segments:
        linked[lower, upper] = True

    def place(row: list[int], neighbours: np.ndarray, *, reorder: bool) -> None:
        count = neighbours[row].sum(axis=1)
        wanted = np.where(count, neighbours[row] @ centres / np.maximum(count, 1), centres[row])
        if reorder:
            order = np.argsort(wanted, kind="stable")
            row[:], wanted = [row[place] for place in order], wanted[order]
        # Points do not overlap if the slack to their left never falls. Pushing them apart rightward does that, and so
        # does leftward; half-way between the two, the largest shift is least.
        packed = np.cumsum(sizes[row]) - sizes[row] / 2
        slack = wanted - packed
        slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
        centres[row] = packed + np.clip(slack, 0, width - sizes[row].sum())

    row_of = {point: number for number, row in enumerate(members) for point in row}
    rivals = [(*one, *other) for one, other in combinations(segments, 2) if row_of[one[0]] == row_of[other[0]]]
    a, b, c, d = np.array(rivals, int).reshape(-1, 4).T
    fewest, best = np.inf, centres
    for sweep in range(SWEEPS):
        for row in members[::-1] if sweep % 2 else members:
            place(row, linked.T if sweep % 2 else linked, reorder=True)
        if (crossings := np.sum((centres[a] - centres[c]) * (centres[b] - centres[d]) < 0)) < fewest:
            fewest, best = crossings, centres.copy()

    centres[:] = best
    for row in [sorted(row, key=lambda point: best[point]) for row in members] * SWEEPS:
        place(row, linked | linked.T, reorder=False)
    return centres.tolist()
