"""The `kcagg` command. Each subcommand imports what it needs, so that `--help` is quick."""

import atexit
import gc
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer.models import OptionInfo

import kcagg
from kcagg.cli.messages import one_line_messages

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["--help", "-h"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _option(metavar: str, text: str) -> OptionInfo:
    return typer.Option(metavar=metavar, help=text)


Predictions = Annotated[
    bool, typer.Option("--predictions", help="The columns are already models' predictions.")
]
Drop = Annotated[list[str] | None, _option("COLUMN", "Do not learn from it. Repeatable.")]
Categorical = Annotated[
    list[str] | None, _option("COLUMN", "Take it as labels, even if numbers. Repeatable.")
]
Missing = Annotated[list[str] | None, _option("VALUE", "It marks a missing value. Repeatable.")]
Group = Annotated[str | None, _option("COLUMN", "Validation never parts rows that share it.")]
Time = Annotated[str | None, _option("COLUMN", "Validate on rows later than those learnt from.")]
Sheet = Annotated[str | None, _option("NAME", "The workbook's sheet.")]
Decimal = Annotated[
    Literal[".", ","] | None, typer.Option(help="The decimal mark, if 1,234 leaves it open.")
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None, typer.Option(help="The order, if 01/02/2024 leaves it open.")
]
Encoding = Annotated[
    str | None, _option("NAME", "A text file's encoding, such as cp1250, if it is misread.")
]
Coverage = Annotated[float, _option("SHARE", "How often the interval should hold.")]
Seed = Annotated[
    int | None, typer.Option(min=0, max=2**32 - 1, help="Fixes the result.  [default: 0]")
]
Report = Annotated[Path | None, _option("PAGE", "Also write the results as an HTML page.")]


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"kcagg {kcagg.__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Kernel-based consensual aggregation of regressors.

    Tables may be CSV, TSV or whitespace-separated text, ARFF, Excel or Parquet.
    """
    # Importing scikit-learn and numba makes many objects that never die. Searching them for
    # garbage, again and again and once more at exit, would take a third of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


@app.command("fit")
def fit_command(
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="The table to learn from.")],
    target: Annotated[str, _option("COLUMN", "What to predict: a name, or a position from 1.")],
    output: Annotated[Path, _option("MODEL", "The model file to write, such as model.kcagg.")],
    report: Report = None,
    predictions: Predictions = False,
    drop: Drop = None,
    categorical: Categorical = None,
    missing: Missing = None,
    group: Group = None,
    time: Time = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    coverage: Coverage = 0.9,
    seed: Seed = None,
) -> None:
    """Learn from TRAIN, and save the model.

    It prints the error, the coverage and the columns' importance on held-out rows.
    """
    with one_line_messages():
        from kcagg.analysis.commands import fit_file
        from kcagg.analysis.request import Roles, Spelling

        roles = Roles(target, drop or (), categorical or (), group, time, predictions)
        spelling = Spelling(sheet, missing or (), decimal, date_order, encoding)
        fit_file(train, roles, spelling, output, report, coverage, seed or 0)


@app.command("predict")
def predict_command(
    source: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A model file or, with --target, a table to fit."),
    ],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The rows to predict.")],
    output: Annotated[Path, _option("OUT", "A .csv, .tsv, .txt, .xlsx or .parquet file.")],
    quantiles: Annotated[
        list[str] | None, _option("LEVELS", "Add a column for each, as in 0.1,0.5,0.9.")
    ] = None,
    coverage: Coverage = 0.9,
    prefix: Annotated[str, _option("TEXT", "Put before the added columns' names.")] = "",
    new_sheet: Annotated[str | None, _option("NAME", "NEW's sheet.")] = None,
    missing: Missing = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    target: Annotated[
        str | None, _option("COLUMN", "Fit a table first. The options below serve that fit.")
    ] = None,
    predictions: Predictions = False,
    drop: Drop = None,
    categorical: Categorical = None,
    group: Group = None,
    time: Time = None,
    sheet: Sheet = None,
    seed: Seed = None,
) -> None:
    """Write NEW's rows with prediction, lower and upper.

    \b
    From a saved model:  kcagg predict MODEL NEW --output OUT
    In one step:         kcagg predict TRAIN NEW --output OUT --target COLUMN
    """
    with one_line_messages():
        from kcagg.analysis.commands import fit_and_predict_file, predict_file
        from kcagg.analysis.request import Output, Roles, Spelling, parse_levels

        wanted = Output(output, coverage, parse_levels(quantiles or ()), prefix)
        spelling = Spelling(sheet, missing or (), decimal, date_order, encoding)
        if target is not None:
            roles = Roles(target, drop or (), categorical or (), group, time, predictions)
            fit_and_predict_file(source, roles, spelling, new, new_sheet, wanted, seed or 0)
            return
        for_a_fit = {
            "--predictions": predictions or None,
            "--drop": drop,
            "--categorical": categorical,
            "--group": group,
            "--time": time,
            "--seed": seed,
        }
        if given := [name for name, value in for_a_fit.items() if value is not None]:
            raise ValueError(
                f"only a fit takes {', '.join(given)}: leave that out to predict from a saved "
                "model, or give --target to learn from a table"
            )
        predict_file(source, new, spelling._replace(sheet=new_sheet or sheet), wanted)


@app.command("evaluate")
def evaluate_command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="New rows, with their target.")],
    report: Report = None,
    target: Annotated[
        str | None, _option("COLUMN", "DATA's target, if its name differs from the model's.")
    ] = None,
    missing: Missing = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    coverage: Coverage = 0.9,
    seed: Seed = None,
) -> None:
    """Measure a saved model on the rows of DATA.

    It prints the error, the coverage and the columns' importance.
    """
    with one_line_messages():
        from kcagg.analysis.commands import evaluate_file
        from kcagg.analysis.request import Spelling

        spelling = Spelling(sheet, missing or (), decimal, date_order, encoding)
        evaluate_file(model, data, target, spelling, report, coverage, seed or 0)


@app.command("init")
def init_command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Created if need be.")],
) -> None:
    """Copy the study into DIR, where `snakemake` runs it.

    Nothing is overwritten.
    """
    with one_line_messages():
        from kcagg.cli.init import create_study

        typer.echo(create_study(directory))
