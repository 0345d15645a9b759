"""Which rows go where: repeated rows, groups, time and `cv`, turned into splits.

Nothing that validates a row may have been fitted on that row, on a copy of it, on its group or
on its future. Importing this package costs no more than NumPy.
"""

from kcagg.resampling.copies import label_units
from kcagg.resampling.division import divide_rows, forward_folds
from kcagg.resampling.splits import Split, Splits, check_cv, make_splits
from kcagg.resampling.stacking import Sample, draw_sample, out_of_fold, split_stages

__all__ = [
    "Sample",
    "Split",
    "Splits",
    "check_cv",
    "divide_rows",
    "draw_sample",
    "forward_folds",
    "label_units",
    "make_splits",
    "out_of_fold",
    "split_stages",
]
