"""Arithmetic within consecutive stretches of an array, for all stretches at once."""

from __future__ import annotations

import numpy as np

from rocframe.stats.arrays import Array


class Segments:
    """Consecutive stretches of an array's last axis, such as the rows of each group. Some may be empty."""

    def __init__(self, offsets: Array) -> None:
        self.offsets = offsets
        self.starts: Array = offsets[:-1]
        self.ends: Array = offsets[1:]
        self.length = int(offsets[-1])

    @classmethod
    def whole(cls, length: int) -> Segments:
        return cls(np.array([0, length]))

    @classmethod
    def equal(cls, count: int, size: int) -> Segments:
        return cls(np.arange(count + 1) * size)

    @classmethod
    def of_sizes(cls, sizes: Array) -> Segments:
        offsets = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=offsets[1:])
        return cls(offsets)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: slice) -> Segments:
        """Some neighbouring segments, counted from the start of the first."""
        return Segments(self.offsets[which.start : which.stop + 1] - self.offsets[which.start])

    @property
    def sizes(self) -> Array:
        return self.ends - self.starts

    def span(self, which: slice) -> slice:
        """Where some neighbouring segments lie."""
        return slice(int(self.offsets[which.start]), int(self.offsets[which.stop]))

    def owners(self) -> Array:
        """The segment of each element."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def spread(self, values: Array) -> Array:
        """One value for each segment, in a shape that broadcasts against the elements."""
        return values if len(self) == 1 else np.repeat(values, self.sizes, axis=-1)

    def indices_from(self, firsts: Array) -> Array:
        """For each segment, as many consecutive indices as it has elements, starting from its `firsts`."""
        indices: Array = np.arange(self.length) + self.spread(firsts - self.starts)
        return indices

    def reduce(self, operation: np.ufunc, values: Array, empty: float) -> Array:
        """Fold each segment with a binary ufunc."""
        if (len(self) == 1 and self.length) or (filled := self.ends > self.starts).all():
            return operation.reduceat(values, self.starts, axis=-1)
        folded = operation.reduceat(values, self.starts[filled], axis=-1)
        result = np.full((*values.shape[:-1], len(self)), empty, folded.dtype)
        result[..., filled] = folded
        return result

    def sum(self, values: Array) -> Array:
        return self.reduce(np.add, values, 0)

    def dot(self, several: Array, one: Array) -> Array:
        """For each of several arrays, the sums of its products with one."""
        return np.asarray(np.einsum("kn,n->k", several, one)[:, None]) if len(self) == 1 else self.sum(several * one)

    def last(self, values: Array) -> Array:
        """Each segment's last element. What an empty segment gets has no meaning."""
        return values.take(self.ends - 1, mode="clip") if self.length else np.zeros(len(self), values.dtype)

    def count(self, mask: Array) -> Array:
        """How many elements of each segment are true."""
        if len(self) == 1:
            return np.array([np.count_nonzero(mask)])
        if self._are_few():
            return self.select(mask.nonzero()[0]).sizes
        before = np.zeros(self.length + 1, np.int64 if self.length >> 31 else np.int32)
        np.cumsum(mask.view(np.uint8), dtype=before.dtype, out=before[1:])
        at_offsets = before.take(self.offsets).astype(np.int64)
        counts: Array = at_offsets[1:] - at_offsets[:-1]
        return counts

    def select(self, indices: Array) -> Segments:
        """The same segments, over just the elements at these ascending indices."""
        return Segments(indices.searchsorted(self.offsets))

    def running(self, values: Array) -> Array:
        """Cumulative sums that restart in each segment and take no rounding error from the others."""
        if len(self) == 1:
            return values.cumsum()
        sizes = self.sizes
        if self.length == 0 or (sizes == sizes[0]).all():
            return values.reshape(len(self), self.length // max(len(self), 1)).cumsum(axis=1).ravel()
        if values.dtype.kind != "f":
            steps = values.astype(np.int64)
            starts = self.starts[sizes > 0]
            steps[starts[1:]] -= np.add.reduceat(values, starts)[:-1]
            return np.cumsum(steps, out=steps)
        sums = np.empty_like(values)
        size_classes = np.frexp(sizes)[1]
        for size_class in np.unique(size_classes):
            alike = size_classes == size_class
            columns = np.arange(sizes[alike].max())
            padded = self.starts[alike, None] + columns
            inside = columns < sizes[alike, None]
            sums[padded[inside]] = values.take(padded, mode="clip").cumsum(axis=1)[inside]
        return sums

    def runs(self, *columns: Array) -> tuple[Segments, Segments]:
        """Split each segment where any column changes. Returns the runs, and the segments over the runs."""
        return self.split(self.changes(*columns))

    def changes(self, *columns: Array) -> Array:
        """For each place before an element, and the end: whether a segment or any column changes there."""
        boundary = np.empty(self.length + 1, bool)
        np.not_equal(columns[0][1:], columns[0][:-1], out=boundary[1:-1])
        for column in columns[1:]:
            boundary[1:-1] |= column[1:] != column[:-1]
        boundary[self.offsets] = True
        return boundary

    def split(self, boundary: Array) -> tuple[Segments, Segments]:
        """The pieces between boundaries, which include the segments' own; and the segments over the pieces."""
        offsets = boundary.nonzero()[0]
        return Segments(offsets), self.select(offsets) if self._are_few() else self.of_sizes(self.count(boundary[:-1]))

    def _are_few(self) -> bool:
        """Whether a bisection for each segment costs less than a pass over the elements."""
        return len(self) <= 16 + self.length // 64

    def batches(self, size: int) -> list[slice]:
        """Neighbouring segments in batches of under twice `size` elements. A larger segment is alone."""
        if self.length <= size:
            return [slice(0, len(self))]
        large = np.flatnonzero(self.sizes > size)
        spaced = np.searchsorted(self.starts, np.arange(size, self.length, size))
        cuts = np.unique(np.concatenate([[0, len(self)], large, large + 1, spaced])).tolist()
        return list(map(slice, cuts, cuts[1:]))
