"""Sharing rows of compiled work among the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
WORTH_A_THREAD = 20_000_000  # floating-point operations, roughly


def cores() -> int:
    """As many as BLAS may use, so that one limit set by the caller holds for both."""
    from threadpoolctl import threadpool_info

    return min((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=1)


@contextmanager
def cores_for_threads() -> Iterator[int]:
    """Take the cores from BLAS for threads of our own. Its sums then do not depend on their number."""
    import scipy.linalg  # noqa: F401 (its BLAS must be loaded to be limited)
    from threadpoolctl import threadpool_limits

    threads = cores()
    with threadpool_limits(1, "blas"):
        yield threads


def in_threads(work: Callable[[T], R], items: Iterable[T], threads: int) -> list[R]:
    if threads <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def over_rows(work: Callable[[slice], None], rows: int, cost_of_a_row: int) -> None:
    """Call `work` on slices that cover the rows, each short enough for Ctrl-C to be heard."""
    step = max(1, WORTH_A_THREAD // cost_of_a_row)
    threads = cores() if rows > step else 1
    in_threads(work, [slice(start, start + step) for start in range(0, rows, step)], threads)
