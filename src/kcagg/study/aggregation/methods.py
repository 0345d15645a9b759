"""A method's keys in the config, turned into the library's `Method`."""

import inspect
from collections.abc import Mapping
from typing import Any

from kcagg.core.method import Method
from kcagg.study.names import import_dotted, is_dotted


def make_method(**settings: Any) -> Method:
    """Return the library's settings, with any kernel or loss that they name imported."""
    return Method(**{k: import_dotted(v) if is_dotted(v) else v for k, v in settings.items()})


def make_projection(
    m: int | None,
    projection: str = "gaussian",
    projection_params: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Method:
    """Return the library's settings for a projection, with any transformer that it names.

    A transformer is named by its class or by a function that returns it. It is told m as
    `n_components`, and an m of None is no projection at all.
    """
    if not is_dotted(projection):
        if projection_params:
            raise ValueError(
                f"projection_params are for a transformer, and not for {projection!r}."
            )
        return Method(n_components=m, projection=projection, **settings)
    transformer, params = import_dotted(projection), dict(projection_params or {})
    if m is None:
        return Method(**settings)
    if callable(transformer):
        if "n_components" in inspect.signature(transformer).parameters:
            params["n_components"], m = m, None
        transformer = transformer(**params)
    return Method(n_components=m, projection=transformer, **settings)
