"""The machines: regressors whose predictions are aggregated.

Importing this package costs no more than NumPy. Each family loads its library when it is fitted.
"""

from typing import TYPE_CHECKING

from kcagg.machines.family import Family
from kcagg.machines.registry import FAMILIES, make_family, paper_machines

if TYPE_CHECKING:
    from kcagg.features.transformer import TableEncoder

__all__ = ["FAMILIES", "Family", "make_encoder", "make_family", "paper_machines"]


def make_encoder(scale: str | None = None) -> "TableEncoder":
    """Return a transformer from any table to the finite numbers that families take.

    Parameters
    ----------
    scale : {None, "minmax", "standard"}, default=None
        How to scale the encoded columns.

    Returns
    -------
    TableEncoder
        An unfitted scikit-learn transformer.
    """
    from kcagg.features.transformer import TableEncoder

    return TableEncoder(scale=scale)
