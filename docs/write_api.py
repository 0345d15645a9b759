"""Write docs/api.md from the docstrings: `python docs/write_api.py`.

It also lists the public docstrings that lack one of numpydoc's sections. The tests check both.
"""

import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from textwrap import indent
from typing import Any

from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

PAGE = Path(__file__).with_name("api.md")

# What the manual offers to users. A module stands for every public function and class in it.
PUBLIC = {
    "Estimators": [
        "kcagg.ConsensusRegressor",
        "kcagg.HybridAggregator",
        "kcagg.KernelAggregator",
        "kcagg.compare_kernels",
        "kcagg.load",
    ],
    "Machines": [
        "kcagg.machines.make_family",
        "kcagg.machines.paper_machines",
        "kcagg.machines.default.default_machines",
        "kcagg.machines.make_encoder",
        "kcagg.machines.Family",
    ],
    "Files": ["kcagg.reading.read_dataset", "kcagg.reading.Dataset", "kcagg.reading.DataError"],
    "Plots": ["kcagg.plots"],
    "The study": [
        "kcagg.study.load_replicate",
        "kcagg.study.Replicate",
        "kcagg.study.BestMachine",
        "kcagg.study.GreedySelection",
        "kcagg.study.PlainMean",
        "kcagg.study.RidgeStack",
    ],
    "Theory and optimisers": ["kcagg.core.theory", "kcagg.core.optimizers"],
}

# numpydoc's codes for a missing docstring, an unknown or misplaced section, parameters that differ
# from the signature or have no type, and a missing Returns or Yields section.
CHECKS = {"GL06", "GL07", "GL08", "PR01", "PR02", "PR04", "PR10", "RT01", "YD01"}

HEAD = """\
# API reference

This page is generated from the docstrings by `python docs/write_api.py`.
[The library](library.md) shows the estimators at work. They also have scikit-learn's `score`,
`get_params` and `set_params`.
"""


def expand(names: list[str]) -> Iterator[str]:
    """Replace each module by the public functions and classes that it defines."""
    for name in names:
        if inspect.ismodule(module := resolve_name(name)):
            for short, member in vars(module).items():
                if not short.startswith("_") and getattr(member, "__module__", "") == name:
                    yield f"{name}.{short}"
        else:
            yield name


def methods(name: str) -> list[str]:
    """Return the public methods that kcagg defines for a class, with `fit` first."""
    found = [
        short
        for short, member in inspect.getmembers(resolve_name(name), inspect.isroutine)
        if not short.startswith("_") and (getattr(member, "__module__", "") or "")[:6] == "kcagg."
    ]
    return [f"{name}.{short}" for short in sorted(found, key=lambda short: short != "fit")]


def faults() -> list[str]:
    """Return what numpydoc finds missing in the public docstrings."""
    names = [name for names in PUBLIC.values() for name in expand(names)]
    return [
        f"{each}: {message}"
        for name in names
        for each in [name, *methods(name)]
        for code, message in validate(each)["errors"]
        if code in CHECKS and not (code == "PR01" and _is_record(resolve_name(each)))
    ]


def page() -> str:
    """Return the text of docs/api.md."""
    contents, entries = ["| Topic | Names |", "|---|---|"], []
    for topic, listed in PUBLIC.items():
        names = list(expand(listed))
        links = (f"[{name.rpartition('.')[2]}](#{name.replace('.', '').lower()})" for name in names)
        contents.append(f"| {topic} | {', '.join(links)} |")
        entries.append(f"## {topic}")
        for name in names:
            entries.append(_entry(f"### {name}", resolve_name(name)))
            for method in methods(name):
                short = ".".join(method.split(".")[-2:])
                entries.append(_entry(f"#### {short}", resolve_name(method)))
    return "\n\n".join([HEAD.strip(), "\n".join(contents), *entries]) + "\n"


def _is_record(member: Any) -> bool:
    """Tell whether kcagg returns this class, rather than users building it."""
    return inspect.isclass(member) and not hasattr(member, "get_params")


def _entry(heading: str, member: Any) -> str:
    doc = NumpyDocString(inspect.getdoc(member) or "")
    parts = [heading, "" if _is_record(member) else f"`{_signature(member)}`"]
    parts += ["\n".join(doc["Summary"]), "\n".join(doc["Extended Summary"])]
    for section in ("Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns"):
        if doc[section]:
            parts += [f"**{section}**", "\n".join(_item(*item) for item in doc[section])]
    if doc["Notes"]:
        parts += ["**Notes**", "\n".join(doc["Notes"])]
    if doc["Examples"]:
        parts.append("\n".join(["```pycon", *doc["Examples"], "```"]))
    return "\n\n".join(filter(None, parts))


def _item(name: str, kind: str, description: list[str]) -> str:
    head = f"- `{name}` ({kind})" if name and kind else f"- `{name}`" if name else f"- {kind}"
    return f"{head}:\n" + indent("\n".join(description), "  ") if description else head


def _signature(member: Any) -> str:
    """Return the call without annotations, since the sections give the types in words."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(member).parameters.values()
        if parameter.name != "self"
    ]
    return member.__name__ + re.sub(r" at 0x\w+", "", str(inspect.Signature(parameters)))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
    sys.exit("\n".join(faults()) or None)
