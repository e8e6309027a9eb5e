"""Splits in the order of time. One instant is never divided."""

import numpy as np

from repset.arrays import Floats, Ints
from repset.counting import by_appearance
from repset.errors import InputError, counted
from repset.splitting.partition import UNUSED, Partition, Plan
from repset.tables import Data
from repset.tables.time import Time


def time_cuts(instants: Floats, counts: Ints, sizes: Ints) -> Floats:
    """The first instant of each part after the first, given the rows at each ascending instant."""
    if len(instants) < len(sizes):
        raise InputError(
            f"{len(sizes):,} stretches of time need as many different times, but there are only "
            f"{len(instants):,}. Ask for fewer, or give time='none' (--time none)."
        )
    ends, wanted = np.cumsum(counts), np.cumsum(sizes)[:-1]
    nearest = np.searchsorted(ends - counts / 2, wanted)
    # Each part keeps at least one instant.
    steps = np.arange(1, len(sizes))
    spare = np.maximum.accumulate((nearest - steps).clip(0, len(instants) - len(sizes)))
    return instants[spare + steps]


def parts_at(times: Floats, cuts: Floats, gap: float = 0.0) -> Ints:
    """Each row's part, or `UNUSED` if it lies within `gap` before a cut."""
    parts = np.searchsorted(cuts, times, side="right")
    return np.where(times < np.r_[cuts - gap, np.inf][parts], parts, UNUSED) if gap else parts


def split_by_time(data: Data, time: Time, plan: Plan) -> Partition:
    """Parts that follow one another in time.

    A group that spans a cut keeps its rows on one side, and loses the others. Folds must hold
    every row, so there the group moves as a whole, and there is no gap.
    """
    cuts = time_cuts(*time.instants, plan.sizes)
    parts = spaced = parts_at(time.values, cuts, 0 if plan.are_folds else time.gap)
    n_gap, n_strays = int((spaced == UNUSED).sum()), None
    if (groups := _ranked_groups(data)) is not None:
        assigned = group_parts(spaced, groups)
        parts = assigned if plan.are_folds else np.where(assigned == spaced, spaced, UNUSED)
        n_strays = int((parts != spaced).sum())
    picks: list[Ints] = [np.flatnonzero(parts == part) for part in range(len(plan.sizes))]
    for name, rows_of_part in zip(plan.names, picks, strict=True):
        check_has_rows(len(rows_of_part), name)
    return Partition(plan, picks, len(data), "time", time_notes(time, plan, cuts, n_gap, n_strays))


def time_notes(
    time: Time, plan: Plan, cuts: Floats, n_gap: int, n_strays: int | None
) -> tuple[str, ...]:
    """Where the parts start, and the rows that the gap and any groups cost."""
    notes = [_outline(time, plan, cuts)]
    if n_gap:
        notes.append(f"The gap left out {counted(n_gap, 'row')}.")
    if n_strays is not None:
        rows = counted(n_strays, "row")
        cost = f"moved {rows} to another block" if plan.are_folds else f"left out {rows}"
        notes.append(f"Keeping each group on one side {cost}.")
    return tuple(notes)


def forward_folds(data: Data, n_folds: int) -> list[tuple[Ints, Ints]]:
    """Ascending training and test positions. Each fold tests a stretch, and trains on all before.

    There is one more stretch than folds, since the first can only train.
    """
    assert data.time is not None
    time, size = data.time, len(data) // (n_folds + 1)
    cuts = time_cuts(*time.instants, np.r_[len(data) - n_folds * size, [size] * n_folds])
    groups, folds = _ranked_groups(data), list[tuple[Ints, Ints]]()
    for start, stop in zip(cuts, np.r_[cuts[1:], np.inf], strict=True):
        sides = np.where(time.values < stop, parts_at(time.values, start[None], time.gap), UNUSED)
        if groups is not None:
            sides = np.where(group_parts(sides, groups) == sides, sides, UNUSED)
        train, test = np.flatnonzero(sides == 0), np.flatnonzero(sides == 1)
        check_has_rows(len(train), f"training in fold {len(folds) + 1}")
        check_has_rows(len(test), f"testing in fold {len(folds) + 1}")
        folds.append((train, test))
    return folds


def _ranked_groups(data: Data) -> Ints | None:
    """Each row's group, numbered in an order that depends on neither its name nor its time."""
    if data.groups is None:
        return None
    order = data.canonical_order()
    by_first_row = np.empty_like(order)
    by_first_row[order] = by_appearance(data.groups.values[order])
    # Large groups tend to appear first.
    return np.random.default_rng(0).permutation(by_first_row.max() + 1)[by_first_row]


def group_parts(parts: Ints, groups: Ints, repeats: Ints | None = None) -> Ints:
    """For each row, the one part that its group is to be in. An entry may be `repeats` rows.

    Always choosing the part with most of a group's rows would leave the test part none of the
    groups that last. So those that span parts are spread evenly from their first row to their last.
    """
    used = parts != UNUSED
    n_parts = parts.max() + 1
    pairs, places = np.unique(groups[used] * n_parts + parts[used], return_inverse=True)
    counts = np.bincount(places, None if repeats is None else repeats[used])
    edges = np.r_[0, np.cumsum(counts)].astype(np.int64)
    owners, firsts, n_own = np.unique(pairs // n_parts, return_index=True, return_counts=True)
    starts, sizes, spans = edges[firsts], edges[firsts + n_own] - edges[firsts], n_own > 1
    starts[spans] += (np.linspace(0, 1 - 1e-9, spans.sum()) * sizes[spans]).astype(np.int64)
    assigned = np.full(groups.max() + 1, UNUSED)
    assigned[owners] = pairs[np.searchsorted(edges, starts, side="right") - 1] % n_parts
    return assigned[groups]


def _outline(time: Time, plan: Plan, cuts: Floats) -> str:
    by = "time" if time.name is None else repr(time.name)
    if plan.are_folds:
        return f"Each fold is an unbroken block of {by}."
    starts = (f"{name} at {time.show(cut)}" for name, cut in zip(plan.names[1:], cuts, strict=True))
    return f"The latest rows are held out. By {by}, the parts start: {', '.join(starts)}."


def check_has_rows(n_rows: int, purpose: str) -> None:
    if not n_rows:
        raise InputError(
            f"The gap or the groups leave no rows for {purpose}. Shorten the gap, or give "
            "groups='none' or time='none' (--groups none, --time none)."
        )
