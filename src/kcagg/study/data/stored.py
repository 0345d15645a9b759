"""A dataset's features, as arrays that a block file can hold.

Most datasets are plain numbers, and their jobs are spared the import of pandas. Any other table
keeps its column types by travelling as the bytes of a Parquet file.
"""

import io
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from kcagg.study.files import Arrays

if TYPE_CHECKING:
    import pandas as pd

Features: TypeAlias = "np.ndarray | pd.DataFrame"


def pack_features(features: Features) -> Arrays:
    if isinstance(features, np.ndarray):
        return {"X": features}
    names = np.array([str(name) for name in features])
    if (features.dtypes == "float64").all():
        return {"X": features.to_numpy(), "columns": names}
    parquet = features.set_axis(names, axis=1).to_parquet(index=False)
    return {"parquet": np.frombuffer(parquet, np.uint8), "columns": names}


def unpack_features(arrays: Arrays) -> Features:
    if "X" in arrays:
        return arrays["X"]
    import pandas as pd

    return pd.read_parquet(io.BytesIO(arrays["parquet"].tobytes()))
