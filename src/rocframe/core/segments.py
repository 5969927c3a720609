"""Arithmetic within consecutive stretches of an array, for all stretches at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from rocframe.core import parallel
from rocframe.core.arrays import Array, index_type

_LONG = 512
"""Elements enough for a segment to be worth a NumPy call of its own."""


@dataclass(frozen=True)
class Block:
    """Consecutive elements, with the parts of segments that they are."""

    rows: slice
    which: slice
    """The place of these segments among all."""
    groups: Segments

    def owners(self) -> Array:
        """The segment of each element, among all."""
        return np.repeat(np.arange(self.which.start, self.which.stop), self.groups.sizes)

    def broadcast(self, of_all_segments: Array) -> Array:
        return self.groups.broadcast(of_all_segments[..., self.which])


class Segments:
    """Consecutive stretches of an array's last axis, such as the rows of each group. Some may be empty."""

    def __init__(self, offsets: Array, size: int | None = None) -> None:
        """`size` is that of every segment, where they are known to be equal."""
        self._size = size
        self.offsets = offsets
        self.starts: Array = offsets[:-1]
        self.ends: Array = offsets[1:]
        self.length = int(offsets[-1])

    @classmethod
    def whole(cls, length: int) -> Segments:
        return cls(np.array([0, length]))

    @classmethod
    def equal(cls, count: int, size: int) -> Segments:
        return cls(np.arange(count + 1) * size, size)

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

    def broadcast(self, values: Array) -> Array:
        """One value for each segment, in a shape that broadcasts against the elements."""
        return values if len(self.starts) == 1 else values.repeat(self.sizes, axis=-1)

    def indices_from(self, firsts: Array) -> Array:
        """For each segment, as many consecutive indices as it has elements, starting from its `firsts`."""
        indices: Array = np.arange(self.length) + self.broadcast(firsts - self.starts)
        return indices

    def reduce(self, operation: np.ufunc, values: Array, empty: float) -> Array:
        """Fold each segment with a binary ufunc."""
        if self._size or (len(self) == 1 and self.length) or (filled := self.ends > self.starts).all():
            return operation.reduceat(values, self.starts, axis=-1)
        folded = operation.reduceat(values, self.starts[filled], axis=-1)
        result = np.full((*values.shape[:-1], len(self)), empty, folded.dtype)
        result[..., filled] = folded
        return result

    def sum(self, values: Array) -> Array:
        return self.reduce(np.add, values, 0)

    def dot(self, several: Array, one: Array) -> Array:
        """For each of several arrays, the sums of its products with one."""
        return (
            np.asarray(np.einsum("k...n,...n->k...", several, one)[..., None])
            if len(self) == 1
            else self.sum(several * one)
        )

    def gram(self, several: Array) -> Array:
        """For each pair of several arrays (on the first two axes), the sums of their products."""
        count = len(several)

        def partial(block: Block) -> Array:
            sums, part = np.empty((count, *several.shape[:-1], len(block.groups))), several[..., block.rows]
            for place, one in enumerate(part):
                sums[place, place:] = sums[place:, place] = block.groups.dot(part[place:], one)
            return sums

        return self.sum_blocks(partial, max(parallel.block() // count, parallel.block() // 64, 1))

    def block(self, rows: slice) -> Block:
        if rows.stop - rows.start == self.length:
            return Block(rows, slice(0, len(self)), self)
        first, end = self.offsets.searchsorted([rows.start + 1, rows.stop]).tolist()
        offsets = self.offsets[first - 1 : end + 1] - rows.start
        offsets[0], offsets[-1] = 0, rows.stop - rows.start
        return Block(rows, slice(first - 1, end), Segments(offsets))

    def blocks(self) -> Iterator[Block]:
        return map(self.block, parallel.blocks(self.length))

    def sum_blocks(self, partial: Callable[[Block], Array], size: int | None = None) -> Array:
        """Sums for each segment, from partial sums for the segments of each block, on the last axis."""
        if self.length <= (size or parallel.block()):
            return partial(self.block(slice(0, self.length)))
        return self.sum_parts(partial, parallel.blocks(self.length, size))

    def sum_parts(self, partial: Callable[[Block], Array], spans: Sequence[slice]) -> Array:
        """The same for blocks that are given, and that cover the elements."""
        parts = parallel.each(lambda rows: ((own := self.block(rows)).which, partial(own)), spans)
        total = np.zeros((*parts[0][1].shape[:-1], len(self)), parts[0][1].dtype)
        for which, sums in parts:
            total[..., which] += sums
        return total

    def fill(self, values_in: Callable[[Block], Array], dtype: DTypeLike = float) -> Array:
        """A value for each element, worked out block by block."""
        return parallel.fill(lambda rows: values_in(self.block(rows)), self.length, dtype)

    def last(self, values: Array) -> Array:
        """Each segment's last element. What an empty segment gets has no meaning."""
        if self.length == 0:
            return np.zeros((*values.shape[:-1], len(self)), values.dtype)
        return values.take(self.ends - 1, axis=-1, mode="clip")

    def count(self, mask: Array) -> Array:
        """How many elements of each segment are true."""
        if len(self.starts) == 1:
            return np.array([np.count_nonzero(mask)])
        if self.length > 2 * parallel.block():
            return self.sum_blocks(lambda block: block.groups.count(mask[block.rows]))
        if self._are_few():
            return self.select(mask.nonzero()[0]).sizes
        before = np.zeros(self.length + 1, index_type(self.length))
        np.cumsum(mask.view(np.uint8), dtype=before.dtype, out=before[1:])
        at_offsets = before.take(self.offsets).astype(np.int64)
        counts: Array = at_offsets[1:] - at_offsets[:-1]
        return counts

    def select(self, indices: Array) -> Segments:
        """The same segments, over just the elements at these ascending indices."""
        return Segments(indices.searchsorted(self.offsets.astype(indices.dtype, copy=False)))

    def running(self, values: Array) -> Array:
        """Cumulative sums that restart in each segment and take no rounding error from the others."""
        if len(self) == 1:
            return values.cumsum(
                axis=-1, dtype=np.promote_types(values.dtype, np.int32) if values.dtype.kind == "i" else None
            )
        if self._size or self.length == 0 or ((sizes := self.sizes) == sizes[0]).all():
            shape = (*values.shape[:-1], len(self), self.length // max(len(self), 1))
            return values.reshape(shape).cumsum(axis=-1).reshape(values.shape)
        if values.dtype.kind != "f":
            steps = values.astype(np.int64)
            starts = self.starts[sizes > 0]
            steps[..., starts[1:]] -= np.add.reduceat(values, starts, axis=-1)[..., :-1]
            return np.cumsum(steps, axis=-1, out=steps)
        sums, is_long = np.empty(values.shape, values.dtype), sizes >= _LONG
        for start, end in zip(self.starts[is_long].tolist(), self.ends[is_long].tolist(), strict=True):
            values[..., start:end].cumsum(axis=-1, out=sums[..., start:end])
        size_classes = np.where(is_long, 0, np.frexp(sizes)[1])
        for size_class in np.flatnonzero(np.bincount(size_classes)[1:]) + 1:  # each as one padded matrix
            alike = size_classes == size_class
            columns = np.arange(sizes[alike].max())
            padded = self.starts[alike, None] + columns
            inside = np.flatnonzero(columns < sizes[alike, None])
            matrix = values.take(padded, axis=-1, mode="clip").cumsum(axis=-1)
            sums[..., padded.take(inside)] = matrix.reshape(*values.shape[:-1], -1).take(inside, axis=-1)
        return sums

    def earlier(self, values: Array) -> Array:
        """The sum over each element's predecessors in its segment."""
        running = self.running(values)
        running -= values
        return running

    def later(self, values: Array) -> Array:
        """The sum over each element's successors in its segment, which is exactly 0 where they all are."""
        running = self.running(values)
        later: Array = np.subtract(self.broadcast(self.last(running)), running, out=running)
        return later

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
        return len(self.starts) <= 16 + self.length // 64

    def batches(self, size: int) -> list[slice]:
        """Neighbouring segments in batches of under twice `size` elements. A larger segment is alone."""
        if self.length <= size:
            return [slice(0, len(self))]
        large = np.flatnonzero(self.sizes > size)
        spaced = np.searchsorted(self.starts, np.arange(size, self.length, size))
        cuts = np.unique(np.concatenate([[0, len(self)], large, large + 1, spaced])).tolist()
        return list(map(slice, cuts, cuts[1:]))
