"""Work through a table in bounded memory."""

from collections.abc import Iterator

_CACHED_VALUES = 2**17  # one megabyte of float64, which stays in a core's cache


def row_chunks(n_rows: int, width: int, n_values: int = _CACHED_VALUES) -> Iterator[slice]:
    size = max(1, n_values // width)
    return (slice(start, start + size) for start in range(0, n_rows, size))
