"""Columns of text as small codes, which are far cheaper than strings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rocframe.core.arrays import Array


@dataclass(frozen=True)
class Text:
    codes: Array
    labels: tuple[str | None, ...]

    @staticmethod
    def constant(label: str | None, length: int) -> Text:
        return Text(np.zeros(length, np.uint8), (label,))

    @staticmethod
    def joined(remarks: Mapping[str, Array], length: int) -> Text:
        """For each row, the remarks whose mask is true there; null where there are none."""
        text = Text.constant(None, length)
        for remark, mask in remarks.items():
            codes = 2 * text.codes.astype(np.intp) + mask
            present = np.flatnonzero(np.bincount(codes))
            labels = ("; ".join(filter(None, [text.labels[code // 2], code % 2 * remark])) for code in present.tolist())
            text = Text(np.searchsorted(present, codes), tuple(label or None for label in labels))
        return text

    @staticmethod
    def concatenated(texts: Sequence[Text]) -> Text:
        labels = tuple(dict.fromkeys(label for text in texts for label in text.labels))
        places, width = {label: place for place, label in enumerate(labels)}, np.min_scalar_type(len(labels))

        def recoded(text: Text) -> Array:
            own = np.array([places[label] for label in text.labels], width)
            return np.broadcast_to(own, text.codes.shape) if len(own) == 1 else own.take(text.codes)

        return Text(np.concatenate(list(map(recoded, texts))), labels)

    def take(self, rows: Array) -> Text:
        return Text(self.codes.take(rows), self.labels)

    def suffixed(self, suffix: str) -> Text:
        return Text(self.codes, tuple(label and label + suffix for label in self.labels))

    def only(self, keep: Array) -> Text:
        """The same text where `keep`, and null elsewhere."""
        if keep.all():
            return self
        return Text(np.where(keep, self.codes, len(self.labels)), (*self.labels, None))
