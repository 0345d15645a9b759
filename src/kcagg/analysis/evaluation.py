"""A model's error beside the baselines, its coverage, and the columns that it relies on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kcagg.analysis.importance import permutation_importance
from kcagg.analysis.predicting import Scored, as_fitted, predict_rows, progress_bar
from kcagg.features.errors import quote
from kcagg.features.types import infer_schema
from kcagg.resampling import label_units

_LISTED_COLUMNS = 10
_LONGEST_NAME = 80
_BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class Evaluation:
    """How a model did on some rows."""

    rows: pd.DataFrame  # observed, prediction and, if the model has intervals, lower and upper
    errors: pd.Series  # the RMSE of the model and then of each baseline
    machine_errors: pd.Series  # the RMSE of each machine, least first
    coverage: float  # what the intervals were asked for
    source: str  # which rows these are, as the end of "on 100 rows ..."
    importance: pd.Series | None = None
    remark: str = ""  # a sentence on rows that the model had learnt from

    @property
    def covered(self) -> pd.Series | None:
        """Whether each row's interval holds the observed value."""
        if "lower" not in self.rows:
            return None
        return self.rows["observed"].between(self.rows["lower"], self.rows["upper"])

    def __str__(self) -> str:
        lines = [f"RMSE on {len(self.rows):,} rows {self.source}:", *_aligned(self.errors, "")]
        if (covered := self.covered) is not None:
            level = f"{100 * self.coverage:g}%"
            lines.append(f"The {level} intervals held {covered.mean():.0%} of those rows.")
        if self.importance is not None:
            lines.append("Permutation importance (the rise in RMSE when a column is shuffled):")
            lines += _aligned(self.importance[:_LISTED_COLUMNS], "+", like=self.errors.iloc[0])
        return "\n".join(filter(None, [*lines, self.remark]))


def evaluate(parts: Sequence[Scored], coverage: float, source: str) -> Evaluation:
    """Pool the errors of the `parts`.

    The best machine is picked on these very rows, which favours it.
    """
    rows, machine_sums, baseline_sums = [], [], []
    for model, X, y in _in_blocks(parts):
        answers, machines = predict_rows(model, X, coverage)
        names = ["prediction", "lower", "upper"][: answers.shape[1]]
        rows.append(pd.DataFrame(answers, columns=names).assign(observed=y))
        responses, weights = np.ravel(model._training.y), model._training.sample_weight
        mean = np.average(responses, weights=None if weights is None else np.asarray(weights))
        baselines = np.column_stack([machines.mean(axis=1), np.full(len(y), mean)])
        machine_sums.append((machines.sub(y, axis=0) ** 2).sum())
        baseline_sums.append(((baselines - y[:, None]) ** 2).sum(axis=0))
    table = pd.concat(rows, ignore_index=True)
    machine_errors = np.sqrt(pd.DataFrame(machine_sums).sum() / len(table))
    machine_errors = machine_errors.sort_values(kind="stable")
    of_machines, of_target = np.sqrt(np.sum(baseline_sums, axis=0) / len(table))
    errors = {
        "kcagg": np.sqrt(np.mean((table["prediction"] - table["observed"]) ** 2)),
        f"best machine ({machine_errors.index[0]})": machine_errors.iloc[0],
        "mean of the machines": of_machines,
        "mean of the target": of_target,
    }
    return Evaluation(table, pd.Series(errors), machine_errors, coverage, source)


def evaluate_new_rows(
    scored: Scored, coverage: float, name: str, rng: np.random.Generator
) -> Evaluation:
    """Measure a model on the rows of the file `name`, but for copies of its training rows."""
    is_copy = _copies_training_row(scored)
    remark = ""
    if is_copy.all():
        source = f"of {name}, which the model has learnt from"
        remark = "These are all training rows, so expect larger errors on new rows."
    else:
        source = f"of {name} that the model has not seen"
        copies, scored = scored.take(is_copy), scored.take(~is_copy)
    evaluation = evaluate([scored], coverage, source)
    if is_copy.any() and not is_copy.all():
        errors = [evaluate([copies], coverage, source).errors.iloc[0], evaluation.errors.iloc[0]]
        pooled = np.sqrt(np.average(np.square(errors), weights=[len(copies.y), len(scored.y)]))
        remark = (
            f"Left out {len(copies.y):,} rows that repeat training rows. "
            f"With them, the RMSE would be {figures(pd.Series([pooled]))[0]}."
        )
    return replace(evaluation, importance=permutation_importance([scored], rng), remark=remark)


def figures(values: pd.Series, sign: str = "", like: float | None = None) -> list[str]:
    """Write errors with as many decimals as give the first one, or `like`, four digits.

    >>> figures(pd.Series([23456.7, 1234567.8])), figures(pd.Series([0.5, -1e-9]), "+", like=20)
    (['23,457', '1,234,568'], ['+0.50', '+0.00'])
    """
    size = values.iloc[0] if like is None else like
    if not 1e-5 < size < 1e12:
        return [f"{value:{sign}.3e}" for value in values]
    decimals = max(0, 3 - int(np.floor(np.log10(size))))
    return [f"{value:{sign}z,.{decimals}f}" for value in values]


def _in_blocks(parts: Sequence[Scored]) -> Iterator[Scored]:
    """Cut the rows into blocks, so that a thousand machines' predictions of them fit in memory."""
    with progress_bar(sum(len(part.y) for part in parts)) as bar:
        for part in parts:
            for start in range(0, len(part.y), _BLOCK_ROWS):
                yield (block := part.take(slice(start, start + _BLOCK_ROWS)))
                bar.update(len(block.y))


def _copies_training_row(scored: Scored) -> np.ndarray:
    """Mark the rows that validation would keep on the same side as one of the training rows."""
    training = scored.model._training
    schema = infer_schema(training.X)
    X = pd.concat([schema.convert(training.X), schema.convert(as_fitted(scored.model, scored.X))])
    labels = label_units(X, np.append(training.y, scored.y))
    return np.isin(labels[-len(scored.y) :], labels[: -len(scored.y)])


def _aligned(values: pd.Series, sign: str, like: float | None = None) -> list[str]:
    # A column's name may be very long, or hold control characters that a terminal would obey.
    names = [
        name if name.isprintable() and len(name) <= _LONGEST_NAME else quote(name)
        for name in map(str, values.index)
    ]
    numbers = figures(values, sign, like)
    left, right = max(map(len, names)), max(map(len, numbers))
    return [f"  {a:{left}}  {b:>{right}}" for a, b in zip(names, numbers, strict=True)]
