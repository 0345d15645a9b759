"""Errors and warnings as the command line shows them: one line each, without a traceback."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer


@contextmanager
def one_line_messages() -> Iterator[None]:
    """Show each warning once, and turn a fault of the user's input into exit status 1."""
    shown: set[str] = set()

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        if (line := _one_line(message)) not in shown:
            shown.add(line)
            typer.echo(f"Warning: {line}", err=True)

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        try:
            yield
        except MemoryError:
            _fail("out of memory; use fewer rows or columns, or a larger machine")
        except (ValueError, OSError) as error:  # Bad input raises ValueError throughout kcagg.
            _fail(_one_line(error))


def _one_line(message: object) -> str:
    return " ".join(str(message).splitlines())


def _fail(message: str) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(1) from None
