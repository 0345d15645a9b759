"""The commands `fit`, `predict` and `evaluate`, from files to files.

Each first checks all that can fail early, so that no long fit is lost to a mistyped option. The
modules that import scikit-learn are loaded only after those checks, since that takes a second.
Results go to standard output, and progress and notes to standard error.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kcagg.analysis.request import Output, Roles, Spelling, check_coverage, check_output
from kcagg.features.errors import DataError, blaming, require
from kcagg.reading import Dataset, FileSchema, NewRows, read_dataset, read_new_rows
from kcagg.writing.model_file import is_model_file
from kcagg.writing.tables import FORMATS, check_fits, row_writer

if TYPE_CHECKING:
    from kcagg.analysis.evaluation import Evaluation
    from kcagg.analysis.predicting import Model

_MODEL_SUFFIX = ".kcagg"


def fit_file(
    train: Path,
    roles: Roles,
    spelling: Spelling,
    output: Path,
    report: Path | None,
    coverage: float,
    seed: int,
) -> None:
    """Measure the default model on held-out rows, then fit it on all the rows and save it."""
    check_coverage(coverage)
    check_output("--output", output, [train])
    if report is not None and report.resolve() == output.resolve():
        raise ValueError("--output and --report name the same file")
    _check_report(report, [train])
    data = _read_training(train, roles, spelling)
    evaluation, model = _measure_and_fit(data, coverage, seed, with_importance=True)
    model.save(output)
    _write_report(report, evaluation, data.schema.target)


def predict_file(source: Path, new: Path, spelling: Spelling, output: Output) -> None:
    """Write the rows of `new` with the predictions of a saved model."""
    check_coverage(output.coverage)
    check_output("--output", output.path, [source, new], FORMATS)
    if source.suffix.lower() != _MODEL_SUFFIX and source.is_file() and not is_model_file(source):
        raise DataError(f"{source}: is not a model file; to learn from a table, give --target")
    model, schema = _load(source)
    has_quantiles = hasattr(model, "predict_quantiles")
    if output.quantiles and not has_quantiles:
        raise DataError(f"{source}: has an aggregator that gives no quantiles")
    names = output.names if has_quantiles else output.names[:1]
    rows = read_new_rows(new, schema, **spelling._asdict())
    check_fits(rows, output.path, names)
    _say(rows.notes)
    _write_predictions(model, rows, output, names)


def fit_and_predict_file(
    train: Path,
    roles: Roles,
    spelling: Spelling,
    new: Path,
    new_sheet: str | None,
    output: Output,
    seed: int,
) -> None:
    """Do as `fit_file` and `predict_file` do, without the model file and the importance."""
    check_coverage(output.coverage)
    check_output("--output", output.path, [train, new], FORMATS)
    data = _read_training(train, roles, spelling)
    rows = read_new_rows(new, data.schema, new_sheet)
    check_fits(rows, output.path, output.names)
    _say(rows.notes)
    _, model = _measure_and_fit(data, output.coverage, seed, with_importance=False)
    _write_predictions(model, rows, output, output.names)


def evaluate_file(
    source: Path,
    data: Path,
    target: str | None,
    spelling: Spelling,
    report: Path | None,
    coverage: float,
    seed: int,
) -> None:
    """Measure a saved model on the rows of `data` that it has not learnt from."""
    check_coverage(coverage)
    _check_report(report, [source, data])
    model, schema = _load(source)
    if (target := target or schema.target) is None:
        raise DataError(f"{source}: was fitted on a response without a name; give --target")
    rows = read_new_rows(data, schema, **spelling._asdict(), target=target)
    _say(rows.notes)
    features, responses = zip(*((chunk.features, chunk.target) for chunk in rows), strict=True)

    from kcagg.analysis.evaluation import evaluate_new_rows
    from kcagg.analysis.predicting import Scored

    scored = Scored(model, pd.concat(features, ignore_index=True), np.concatenate(responses))
    evaluation = evaluate_new_rows(scored, coverage, data.name, np.random.default_rng(seed))
    print(evaluation)
    _write_report(report, evaluation, target)


def _read_training(path: Path, roles: Roles, spelling: Spelling) -> Dataset:
    if is_model_file(path):
        raise DataError(f"{path}: is a model file; --target goes with a table to learn from")
    data = read_dataset(path, **roles._asdict(), **spelling._asdict())
    _say(data.notes)
    return data


def _measure_and_fit(
    data: Dataset, coverage: float, seed: int, with_importance: bool
) -> tuple[Evaluation, Model]:
    """Print the error on held-out rows, and return it with the model of all the rows."""
    from kcagg.analysis.evaluation import evaluate
    from kcagg.analysis.fitting import check_fittable, fit_rows, held_out_splits
    from kcagg.analysis.importance import permutation_importance
    from kcagg.analysis.predicting import Scored

    check_fittable(data)
    splits, parts = held_out_splits(data, seed), []
    fits, rows = len(splits) + 1, len(data.target)
    for number, (train, test) in enumerate(splits, 1):
        _say([f"Fit {number} of {fits}: {len(train):,} rows, to measure the error"])
        X, y = data.features.iloc[test], data.target[test]
        parts.append(Scored(fit_rows(data, train, seed), X, y))
    evaluation = evaluate(parts, coverage, "held out from all fitting and tuning")
    if with_importance:
        importance = permutation_importance(parts, np.random.default_rng(seed))
        evaluation = replace(evaluation, importance=importance)
    parts.clear()  # The last fit needs the memory that these models hold.
    print(evaluation, flush=True)
    _say([f"Fit {fits} of {fits}: all {rows:,} rows, to predict"])
    return evaluation, fit_rows(data, np.arange(rows), seed)


def _load(path: Path) -> tuple[Model, FileSchema]:
    """Return a saved model, and how to read files for it."""
    from kcagg.analysis.predicting import describe_rows
    from kcagg.estimators.saving import load

    model = load(path)
    with blaming(path):
        return model, model._training.reading or describe_rows(model)


def _write_predictions(model: Model, rows: NewRows, output: Output, names: list[str]) -> None:
    from kcagg.analysis.predicting import predict_rows, progress_bar

    with progress_bar(len(rows)) as bar, row_writer(output.path, rows, names) as write:
        for chunk in rows:
            added, _ = predict_rows(model, chunk.features, output.coverage, output.quantiles)
            write(chunk.written, added)
            bar.update(len(added))
    print(f"Wrote {len(rows):,} rows to {output.path}")


def _check_report(path: Path | None, inputs: list[Path]) -> None:
    if path is not None:
        check_output("--report", path, inputs, [".html", ".htm"])
        with blaming(path):
            require("matplotlib")
            require("jinja2")


def _write_report(path: Path | None, evaluation: Evaluation, target: str | None) -> None:
    if path is not None:
        from kcagg.analysis.report import write_report

        write_report(path, evaluation, str(target))
        print(f"Wrote the report to {path}")


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, file=sys.stderr)
