"""The names of the methods in the study's scores and tables."""

import re

FULL = "comb_full"
BEST_CHOSEN = "best_chosen"
GIVEN = "given"  # the one family of a dataset whose columns are predictions
WORST = "_worst"  # follows a family's name


def aggregation_name(m: int | None) -> str:
    return FULL if m is None else f"comb{m}"


def is_aggregation(method: str) -> bool:
    return re.fullmatch(rf"comb\d+|{FULL}", method) is not None


def is_family(method: str) -> bool:
    """Tell whether the name stands for a family's best machine on the test rows."""
    return not (is_aggregation(method) or method == BEST_CHOSEN or method.endswith(WORST))


def projection_size(aggregation: str) -> int | None:
    """Undo `aggregation_name`."""
    return None if aggregation == FULL else int(aggregation.removeprefix("comb"))
