"""The fitted state of an estimator, as JSON beside one block of raw arrays.

An object is stored as the name of its class and its attributes, as `copy` would take it apart.
Loading sets those attributes on an empty instance of an allowed class. The result is only right for
the code that wrote it, so `archive` checks the versions first, and this layout may change freely.
"""

import copyreg
import inspect
from enum import Enum
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from scipy import sparse

from kcagg.writing.model_file import allowed
from kcagg.writing.model_file.allowed import NotAllowedError
from kcagg.writing.model_file.values import Decoder, Encoder, Json

_ALIGNMENT = 64  # bytes
_NEW = copyreg.__newobj__  # type: ignore[attr-defined]
# The compiled classes of these modules cannot start empty, and take only numbers as arguments.
_CONSTRUCTED = ("sklearn.tree._tree", "sklearn._loss._loss")


class StateEncoder(Encoder):
    """Encodes fitted objects, gathering their `arrays` and the `libraries` that they come from."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.libraries = {"numpy", "pandas", "scipy", "sklearn"}
        self._size = 0
        # Each object is kept beside its number, so that its id cannot be given to another.
        self._seen: dict[int, tuple[int, Any]] = {}

    def write_arrays(self, file: IO[bytes]) -> None:
        for array in self.arrays:
            file.write(array.ravel(order="A").view(np.uint8).data)
            file.write(bytes(-array.nbytes % _ALIGNMENT))

    def encode(self, value: Any) -> Json:
        if isinstance(value, np.number | np.bool_):  # A float32 must stay one, to round alike.
            return {"scalar": [value.dtype.str, super().encode(value)]}
        return super().encode(value)

    def encode_other(self, value: Any) -> Json:
        if id(value) in self._seen:
            return {"same": self._seen[id(value)][0]}
        library = type(value).__module__.partition(".")[0]
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return {"raw": [self._number(value), *self._place(value)]}
        is_tree = type(value).__name__ == "KDTree"
        if is_tree or library in ("kcagg", "sklearn", "lightgbm", "xgboost"):
            self.libraries |= {library} - {"kcagg"}
            return self._encode_object(value)
        if parts := _take_apart(value):
            return {parts[0]: self.encode(list(parts[1:]))}
        return super().encode_other(value)

    def _number(self, value: Any) -> int:
        self._seen[id(value)] = (len(self._seen), value)
        return len(self._seen) - 1

    def _place(self, array: np.ndarray) -> list:
        start, order = self._size, "F" if np.isfortran(array) else "C"
        self.arrays.append(array)
        self._size += array.nbytes + -array.nbytes % _ALIGNMENT
        return [start, self.encode(dtype_to_descr(array.dtype)), list(array.shape), order]

    def _encode_object(self, value: Any) -> Json:
        kind = type(value)
        name, number = allowed.class_name(kind), self._number(value)
        parts: tuple = (*value.__reduce_ex__(2), None, None, None)
        make, arguments, state, _, items = parts[:5]
        if make is _NEW or make.__name__ == "newObj":
            arguments = arguments[1:]
        elif not (make is kind and _is_constructed(kind)):
            raise NotAllowedError(f"the class {name}")
        if isinstance(state, dict):
            # Only the outermost model is ever refitted, and a cache changes no result.
            state = {key: item for key, item in state.items() if key != "_training"}
            state |= {"memory": None} if name == "sklearn.pipeline.Pipeline" else {}
        return {"object": [name, number, *self.encode([arguments, state, dict(items or ())])]}


class StateDecoder(Decoder):
    """Rebuilds what a `StateEncoder` took apart. The arrays are views of `block`."""

    def __init__(self, block: np.ndarray) -> None:
        self._block = block
        self._seen: dict[int, Any] = {}

    def decode_kind(self, kind: str, content: Json) -> Any:
        if kind == "same":
            return self._seen[content]
        if kind == "raw":
            number, start, description, shape, order = self.decode(content)
            dtype, count = descr_to_dtype(description), int(np.prod(shape))
            flat = np.frombuffer(self._block.data, dtype, count, start)
            return self._seen.setdefault(number, flat.reshape(shape, order=order))
        if kind == "object":
            return self._decode_object(*content)
        if kind in _PUT_TOGETHER:
            return _PUT_TOGETHER[kind](*self.decode(content))
        return super().decode_kind(kind, content)

    def _decode_object(
        self, name: str, number: int, arguments: Json, state: Json, items: Json
    ) -> Any:
        kind: Any = allowed.named_class(name)
        arguments = self.decode(arguments)
        value = kind(*arguments) if _is_constructed(kind) else kind.__new__(kind, *arguments)
        self._seen[number] = value
        if state is not None:
            restore(value, self.decode(state))
        for key, item in self.decode(items).items():
            value[key] = item
        return value


def restore(value: Any, state: Any) -> None:
    """Give an object its decoded attributes, none of which may stand in for a method."""
    if isinstance(state, dict):
        allowed.check_settings(state)
        for name in state:
            if inspect.isfunction(getattr(type(value), name, None)):
                raise NotAllowedError(f"a value in place of {type(value).__name__}.{name}")
    if hasattr(value, "__setstate__"):
        value.__setstate__(state)
    else:
        vars(value).update(state)


def _is_constructed(kind: type) -> bool:
    return kind.__module__ in _CONSTRUCTED or issubclass(kind, Enum)


def _take_apart(value: Any) -> tuple | None:
    """Return the kind and the parts of one of NumPy's, pandas' or SciPy's containers."""
    if isinstance(value, pd.DataFrame):
        if value.dtypes.nunique() == 1 and isinstance(value.dtypes.iloc[0], np.dtype):
            return "matrix", value.to_numpy(), value.index, value.columns
        return "table", [column for _, column in value.items()], value.columns
    if isinstance(value, pd.RangeIndex):
        return "index", range(value.start, value.stop, value.step), None, value.name
    if isinstance(value, pd.Index):
        return "index", value.to_numpy(), value.dtype, value.name
    if isinstance(value, pd.Series):
        return "series", value.to_numpy(), value.index, value.dtype, value.name
    if isinstance(value, pd.CategoricalDtype):
        return "categories", value.categories, value.ordered
    if isinstance(value, pd.api.extensions.ExtensionDtype):
        return "pandas_dtype", str(value)
    if isinstance(value, np.ma.MaskedArray):
        return "masked", np.asarray(value.data), np.ma.getmaskarray(value)
    if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
        return "generator", value.bit_generator.state
    if isinstance(value, bytearray):
        return "bytearray", np.frombuffer(value, np.uint8)
    if sparse.issparse(value):
        rows = value.tocsr()
        parts = rows.data, rows.indices, rows.indptr
        return "sparse", parts, rows.shape, value.format, sparse.isspmatrix(value)
    if type(value).__name__ == "BSpline":
        return "spline", value.t, value.c, value.k, value.extrapolate
    return None


def _generator(state: dict[str, Any]) -> np.random.Generator:
    generator = np.random.Generator(np.random.PCG64())
    generator.bit_generator.state = state
    return generator


def _sparse(parts: tuple, shape: tuple, layout: str, is_matrix: bool) -> Any:
    return (sparse.csr_matrix if is_matrix else sparse.csr_array)(parts, shape).asformat(layout)


def _spline(*parts: Any) -> Any:
    from scipy.interpolate import BSpline

    return BSpline(*parts)


_PUT_TOGETHER: dict[str, Any] = {
    "scalar": lambda dtype, value: np.dtype(dtype).type(value),
    "matrix": lambda values, index, columns: pd.DataFrame(values, index, columns, values.dtype),
    "table": lambda columns, names: pd.concat(columns, axis=1).set_axis(names, axis=1),
    "index": lambda values, dtype, name: pd.Index(values, dtype, name=name),
    "series": pd.Series,
    "categories": pd.CategoricalDtype,
    "pandas_dtype": pd.api.types.pandas_dtype,
    "masked": np.ma.MaskedArray,
    "generator": _generator,
    "bytearray": bytearray,
    "sparse": _sparse,
    "spline": _spline,
}
