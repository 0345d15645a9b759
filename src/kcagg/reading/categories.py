"""One spelling for each category: Winter, WINTER and "winter." are the same season."""

import pandas as pd

from kcagg.features.errors import quote

SHORTEST_WORD = 3  # in shorter labels, such as the genotypes Aa and AA, case carries meaning


def _key(text: pd.Series) -> pd.Series:
    return text.str.lower().str.rstrip(".")


def merge_spellings(text: pd.Series, notes: list[str]) -> pd.Series:
    """Give words that differ only in case or a final point their commonest spelling."""
    spellings = text.value_counts().index.to_series()
    words = spellings[spellings.str.len() >= SHORTEST_WORD]
    strays = words[_key(words).duplicated()]
    if strays.empty:
        return text
    merged = respell(text, spellings.drop(strays.index))
    row = text.isin(strays).idxmax()
    notes.append(
        f"column {quote(text.name)}, row {row}: read {quote(text[row])} as {quote(merged[row])}; "
        "name the column as categorical to keep such spellings apart"
    )
    return merged


def respell(text: pd.Series, known: pd.Series) -> pd.Series:
    """Give each label its known spelling, where just one is like it."""
    spellings = known.set_axis(_key(known))
    spellings = spellings[~spellings.index.duplicated(keep=False)]
    return _key(text).map(spellings).astype("str").fillna(text)
