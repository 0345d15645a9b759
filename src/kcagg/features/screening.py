"""Numbers that are not measurements: identifiers, and sentinels that stand for missing values."""

import re

import numpy as np

# The names that pandas, Parquet and R give a saved row index.
_UNNAMED = re.compile(r"|unnamed: ?0(\.\d)?|__index_level_0__|level_0|row\.?names|\.\.\.1")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+|[#№]")
_ID = "id|ids|uid|uuid|guid|pid|identifier"
_NUMBER = "no|nr|num|nbr|number|index|idx|#|key|code|ref|reference"
_THING = (
    "row|record|rec|entry|line|serial|s|sl|sr|seq|sequence|case|obs|observation|sample|specimen|"
    "subject|participant|respondent|patient|student|employee|person|passenger|member|user|"
    "customer|client|account|order|invoice|receipt|ticket|booking|transaction|claim|policy|loan|"
    "application|listing|property|parcel|house|car|vehicle|item|product|ref|reference|cust|emp|"
    "acct|txn|trans|sale|roll|lot|mls|tracking|registration|contract|document|doc|file|job|home|"
    "trip|ride|visit|encounter|post|movie|song|track|player|animal|survey|response"
)
_ALONE = (
    f"{_NUMBER}|row|record|serial|obs|observation|case|subject|sample|sku|isbn|"
    "nummer|n[uú]m[eé]ro|номер|编号|序号|番号|번호"
)
_TIME = re.compile(
    "(time|date|day|week|month|quarter|year|hour|minute|second|period|step|cycle|epoch|t)s?"
)

SENTINELS = np.array(
    [-99, -99.9, -99.99, -200, -999.9, -999.25, -999.99, -32768, 999.9, 9999.9]
    + [sign * (10.0**digits - 1) for digits in range(3, 11) for sign in (1, -1)]
)
_FAR = 10  # times the range of a column's other values
_FEWEST_VALUES = 10  # fewer say too little about where a column's values lie


def identifier_share(name: str) -> float | None:
    """Return the share of distinct values that makes a column of this name an identifier.

    Values alone cannot tell a row number from a day number, so the name decides. A name that only
    may be an identifier's needs every value to be distinct, and other names give None.

    >>> [identifier_share(name) for name in ["listingID", "Row No.", "day_id", "heat index"]]
    [0.8, 0.8, None, None]
    """
    if _UNNAMED.fullmatch(name.strip().lower()):
        return 0.0
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or any(map(_TIME.fullmatch, words)):
        return None
    if re.fullmatch(_ID, words[0]) or re.fullmatch(_ID, words[-1]):
        return 0.8
    # "Customer number" names a customer, but "num customers" and "house price index" measure.
    if any(re.fullmatch(f"({_THING})({_ID}|{_NUMBER})", "".join(words[-n:])) for n in (1, 2)):
        return 0.8
    is_numbered = re.fullmatch("nr|idx|#|key", words[-1]) or re.search(r"(?i)\bno\.$|№", name)
    return 1.0 if is_numbered or re.fullmatch(_ALONE, "".join(words)) else None


def find_sentinels(values: np.ndarray) -> list[float]:
    """Return the sentinels, such as -999, that cannot be measurements of this column.

    They are those far outside its other values, and the negative ones if nothing else is negative.
    Those that the column lacks are listed too, because new rows may hold them.
    """
    suspect = np.isin(values, SENTINELS)
    others = values[~suspect & ~np.isnan(values)]
    if len(others) < _FEWEST_VALUES or (low := others.min()) == (high := others.max()):
        return []
    held, counts = np.unique(values[suspect], return_counts=True)
    # One that recurs need not lie as far out. A price may well be 999, but seldom -200.
    far = np.where(np.isin(SENTINELS, held[counts > 2]), np.where(SENTINELS < 0, 1, 4), _FAR)
    with np.errstate(over="ignore"):
        found = np.maximum(low - SENTINELS, SENTINELS - high) > far * (high - low)
    if low >= 0 and len(np.unique(others[:: len(others) // 2000 + 1])) >= _FEWEST_VALUES:
        # A single -200 may be the one loss among gains, but a repeated one is no coincidence.
        found |= (SENTINELS < 0) & ~np.isin(SENTINELS, held[(counts == 1) & (held > -999)])
    return SENTINELS[found].tolist()
