"""How replicates, projection sizes and users' names are spelled in paths, tables and imports."""

import hashlib
import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

PAPER_METHOD = "comb"
BEST_CHOSEN = "best_chosen"
GIVEN = "given"  # This is the one family of a dataset whose columns are predictions already.
WORST = "_worst"  # This follows a family's name.


def row_name(method: str, m: int | None) -> str:
    """Name a method's row in the tables.

    >>> row_name("comb", 5), row_name("comb", None)
    ('comb5', 'comb_full')
    """
    return f"{method}_full" if m is None else f"{method}{m}"


def block_names(replicates: int, size: int) -> list[str]:
    """Divide the replicates into blocks, and name each as the paths do.

    >>> block_names(21, 10)
    ['0-9', '10-19', '20']
    """
    blocks = (range(first, min(first + size, replicates)) for first in range(0, replicates, size))
    return [f"{block[0]}-{block[-1]}" if len(block) > 1 else str(block[0]) for block in blocks]


def parse_block(name: str) -> range:
    """Return the replicates that a name such as ``3`` or ``0-29`` stands for."""
    first, _, last = name.partition("-")
    if int(last or first) < int(first):
        raise ValueError(f"replicates={name} is empty: write the smaller number first.")
    return range(int(first), int(last or first) + 1)


def slug(name: str) -> str:
    """Return a word that is safe in paths, commands and rule names, and differs between names.

    >>> slug("noise_0.5"), slug("../My data")
    ('noise_0.5', 'My_data_da73c4e5')
    """
    if re.fullmatch(r"\w[\w.-]{0,60}", name, re.ASCII):
        return name
    word = re.sub(r"[^A-Za-z0-9]+", "_", name)[:40].strip("_")
    return f"{word}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


class ReportSafe(dict):
    r"""A rule's parameter that holds names. Snakemake's report copies its repr into a script tag.

    >>> ReportSafe({"</script>": 1})
    {'\x3c/script>': 1}
    """

    def __repr__(self) -> str:
        return super().__repr__().replace("<", r"\x3c")


def is_dotted(value: object) -> bool:
    """Tell whether a setting names something to import, as ``module.function`` does."""
    return isinstance(value, str) and "." in value


def import_dotted(name: str) -> Any:
    """Import ``module.attribute``."""
    module, _, attribute = name.replace(":", ".").rpartition(".")
    return getattr(import_module(module), attribute)


def named_modules(settings: Mapping[str, object]) -> list[str]:
    """List the modules that some settings bring in by name.

    >>> named_modules({"kernel": "mine.laplace", "loss": "mse"})
    ['mine']
    """
    keys = ("simulate", "estimator", "projection", "kernel", "loss")
    names = (str(settings[key]) for key in keys if is_dotted(settings.get(key)))
    return [name.replace(":", ".").rpartition(".")[0] for name in names]
