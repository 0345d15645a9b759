"""A table as arrays: numbers, codes of levels, and the words of its text.

This step estimates nothing, so it is done once for all the folds.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kcagg.features.columns import Kind
from kcagg.features.types import Schema

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_DAY = 86_400.0
_LONGEST_TEXT = 2000  # The characters of a cell that are read.
_WORD_COLUMNS = 2**14


class Flat(NamedTuple):
    """Rows of a table."""

    numbers: np.ndarray  # NaN is a missing value.
    codes: np.ndarray  # Each column has a range of codes of its own, and -1 is an unseen level.
    words: list[csr_matrix]

    def take(self, rows: np.ndarray | slice) -> Flat:
        """Return these rows alone."""
        return Flat(self.numbers[rows], self.codes[rows], [each[rows] for each in self.words])


@dataclass(frozen=True)
class Flattener:
    """Spreads a date over four numbers, gives each level a code, and counts words."""

    kinds: list[Kind]
    levels: dict[int, dict[str | None, int]]  # For each column that has levels, their codes.

    @classmethod
    def fit(cls, schema: Schema, arrays: list[np.ndarray]) -> Flattener:
        """Give codes to the levels in `arrays`, which is what `schema.arrays` returned."""
        kinds, levels, count = [column.kind for column in schema.columns], {}, 0
        for j, (kind, values) in enumerate(zip(kinds, arrays, strict=True)):
            found = set(values.tolist()) if kind in ("category", "text") else set()
            if kind == "category" or 0 < len(found) < 0.8 * len(values):
                ordered = sorted(found, key=lambda level: level or "")
                levels[j] = {level: count + k for k, level in enumerate(ordered)}
                count += len(ordered)
        return cls(kinds, levels)

    @property
    def dates(self) -> list[int]:
        """The columns of `Flat.numbers` that hold a date as a number of years."""
        widths = [{"number": 1, "date": 4, "text": 1}.get(kind, 0) for kind in self.kinds]
        return [sum(widths[:j]) for j, kind in enumerate(self.kinds) if kind == "date"]

    def apply(self, arrays: list[np.ndarray]) -> Flat:
        """Return the rows in `arrays`."""
        rows, numbers, words = len(arrays[0]), [], []
        for kind, values in zip(self.kinds, arrays, strict=True):
            if kind == "number":
                numbers.append(values)
            elif kind == "date":
                numbers += _date_parts(values)
            elif kind == "text":
                texts = [(text or "")[:_LONGEST_TEXT] for text in values]
                numbers.append(np.log1p([len(text) for text in texts]))
                words.append(_count_words(texts))
        codes = [
            [known.get(level, -1) for level in arrays[j].tolist()]
            for j, known in self.levels.items()
        ]
        matrices = np.array(numbers, float), np.array(codes, np.int32)
        numbers_, codes_ = (np.ascontiguousarray(each.reshape(-1, rows).T) for each in matrices)
        return Flat(numbers_, codes_, words)


def _date_parts(seconds: np.ndarray) -> list[np.ndarray]:
    """Return the years since 1970, the day of the year, the weekday from Monday and the hour."""
    days = np.floor(seconds / _DAY)
    dates = days.astype("datetime64[D]")
    of_year = (dates - dates.astype("datetime64[Y]")) / np.timedelta64(1, "D") + 1
    return [seconds / _DAY / 365.25, of_year, (days + 3) % 7, (seconds - days * _DAY) // 3600]


def _count_words(texts: list[str]) -> csr_matrix:
    """Mark the words, the pairs of words and the runs of three letters in each text.

    Hashing needs no vocabulary, and runs of letters serve the scripts that have no spaces.
    """
    from scipy.sparse import hstack
    from sklearn.feature_extraction.text import HashingVectorizer

    common = {"n_features": _WORD_COLUMNS, "binary": True, "alternate_sign": False}
    words = HashingVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), **common)
    letters = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), **common)
    return hstack([words.transform(texts), letters.transform(texts)], format="csr")
