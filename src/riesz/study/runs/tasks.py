"""How a batch of points is cut into tasks."""

from riesz.checks import Array

# The points of one call hold at most this many numbers, which bounds f's own arrays too.
MOST_IN_A_CALL = 2**19
# A batch makes at least this many tasks, if it can, so that no worker idles behind a slow one.
# Calls of a vectorised f are fewer, since each may have a cost of its own.
TASKS_OF_POINTS, TASKS_OF_ARRAYS = 512, 32
# BLAS takes rows in groups, and rounds a leftover row differently. Whole groups round alike.
ROW_GROUP = 8
# A Dask task costs milliseconds, so it takes up to this many points, while at least this many
# tasks remain for each thread.
POINTS_FOR_DASK, TASKS_LEFT_FOR_EACH = 8, 3


def tasks_of_points(rows: Array, dask_threads: int | None) -> list[Array]:
    """Cut rows into tasks for an f that takes one point at a time."""
    tasks, least = [], max(len(rows) // TASKS_OF_POINTS, 1)
    while len(rows):
        spare = len(rows) // (TASKS_LEFT_FOR_EACH * dask_threads) if dask_threads else 0
        size = max(least, min(spare, POINTS_FOR_DASK))
        tasks.append(rows[:size])
        rows = rows[size:]
    return tasks


def tasks_of_arrays(rows: Array, dim: int, *, shared: bool, first: bool) -> list[Array]:
    """Cut rows into calls of a vectorised f: many if they are `shared` out or recorded."""
    size = MOST_IN_A_CALL // dim
    if shared:
        size = min(size, len(rows) // TASKS_OF_ARRAYS)
    size = max(size // ROW_GROUP, 1) * ROW_GROUP
    if first and min(size, len(rows)) == dim > 1:
        # With as many points as coordinates, a function of one point would seem vectorised.
        size = dim // 2 // ROW_GROUP * ROW_GROUP or dim // 2
    return [rows[start : start + size] for start in range(0, len(rows), size)]
