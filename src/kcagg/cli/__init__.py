"""The `kcagg` command. Each subcommand imports what it needs, so that `--help` is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

app = typer.Typer(
    help="Kernel-based consensual aggregation of regressors.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _option(metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text)


@contextmanager
def _one_line_errors() -> Iterator[None]:
    """Bad input raises ValueError throughout the library; users need its message, not its trace."""
    try:
        yield
    except (ValueError, OSError, MemoryError) as error:
        message = " ".join(str(error).splitlines()) or "out of memory"
        typer.echo(f"Error: {message}", err=True)
        raise typer.Exit(1) from None


@app.command("predict")
def predict_command(
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="The table to learn from.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The rows to predict.")],
    target: Annotated[str, _option("COLUMN", "What to predict: a name, or a position from 1.")],
    output: Annotated[Path, _option("OUT", "A .csv, .tsv, .txt, .xlsx or .parquet file.")],
    predictions: Annotated[
        bool, typer.Option("--predictions", help="The columns are already models' predictions.")
    ] = False,
    drop: Annotated[
        list[str] | None, _option("COLUMN", "Do not learn from it. Repeatable.")
    ] = None,
    categorical: Annotated[
        list[str] | None, _option("COLUMN", "Take it as labels, even if numbers. Repeatable.")
    ] = None,
    missing: Annotated[
        list[str] | None, _option("VALUE", "It marks a missing value. Repeatable.")
    ] = None,
    group: Annotated[
        str | None, _option("COLUMN", "Rows that share it are never split in validation.")
    ] = None,
    time: Annotated[
        str | None, _option("COLUMN", "Validate only on rows later than those learnt from.")
    ] = None,
    sheet: Annotated[str | None, _option("NAME", "TRAIN's sheet.")] = None,
    new_sheet: Annotated[str | None, _option("NAME", "NEW's sheet.")] = None,
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal mark, if 1,234 leaves it open.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="The order, if 01/02/2024 leaves it open.")
    ] = None,
    coverage: Annotated[float, _option("SHARE", "How often the interval should hold.")] = 0.9,
    prefix: Annotated[str, _option("TEXT", "Put before the three added columns' names.")] = "",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Fixes the result.")] = 0,
) -> None:
    """Learn from TRAIN, and write NEW's rows with prediction, lower and upper.

    TRAIN and NEW may be CSV, TSV or whitespace-separated text, Excel or Parquet.
    """
    from kcagg.cli.predict import check_request, predict_rows
    from kcagg.reading import read_dataset
    from kcagg.reading.new_rows import read_new_rows

    with _one_line_errors():
        check_request([train, new], output, coverage)
        data = read_dataset(
            train,
            target,
            drop or (),
            missing or (),
            sheet,
            group,
            time,
            categorical=categorical or (),
            decimal=decimal,
            date_order=date_order,
            predictions=predictions,
        )
        rows = read_new_rows(new, data.schema, new_sheet)
        predict_rows(data, rows, output, coverage, prefix, seed)


@app.command("init")
def init_command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Created if need be.")],
) -> None:
    """Copy the study into DIR, where `snakemake` runs it. Nothing is overwritten."""
    from kcagg.cli.init import create_study

    with _one_line_errors():
        typer.echo(create_study(directory))
