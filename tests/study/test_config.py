"""The config's checks, and the design that it gives."""

import dataclasses
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from kcagg.core.kernels import KERNELS
from kcagg.core.method import Method
from kcagg.machines import FAMILIES, make_family, paper_machines
from kcagg.study.config import ConfigError
from kcagg.study.paper import paper_dataset

ROOT = Path(__file__).parents[2]
SCHEMA = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())["properties"]
RIDGE = "sklearn.linear_model.Ridge"
SWEEP = {"datasets": ["sim"], "vary": "n", "values": [40]}


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ({"aggregation": {"kernal": "naive"}}, "aggregation: unknown key 'kernal'"),
        ({"aggregation": {"kernel": "gausian"}}, "gausian"),
        ({"aggregation": {"kernel": "nowhere.f"}}, "aggregation: No module named 'nowhere'"),
        ({"aggregation": {"optimizer_params": {"rate": 1}}}, "'rate'"),
        ({"tables": {"tiny": ["abalon"]}}, "unknown dataset 'abalon'. Did you mean 'abalone'?"),
        ({"tables": {"tiny": []}}, "every table is switched off"),
        ({"tables": {"../up": ["sim"]}}, "'../up' cannot name a file"),
        ({"tables": {"<a>": ["sim"]}}, "'<a>' cannot name a file"),
        ({"results": ".", "tables": {"own": ["own"]}}, "the run would overwrite own.csv"),
        ({"tables": {"Scores": ["sim"]}}, "'Scores' would overwrite"),
        ({"dimensions": [2, 5]}, "m = 5 must be below the number of machines, which is M = 5"),
        ({"dimensions": [0]}, "dimensions.0"),
        ({"replicates": 0}, "replicates: 0"),
        ({"block_size": "big"}, "block_size"),
        ({"machines": {"knn": {"kk": 3}}}, "machines.knn: knn has no setting 'kk'"),
        ({"machines": {"forest": {}}}, "unknown family 'forest'"),
        ({"machines": {"comb2": {"estimator": "sklearn.svm.SVR"}}}, "name of another method"),
        ({"machines": {"knn": False, "rf": None}}, "every family is switched off"),
        ({"machines": {"knn": {"k": {"from": 1, "to": 5, "step": 0}}}}, "a positive step"),
        ({"machines": {"knn": {"k": {"from": 1, "to": 10**12}}}}, "more than"),
        ({"datasets": {"own": {"path": "gone.csv"}}}, "there is no file gone.csv"),
        ({"datasets": {"own": {"target": "price"}}}, "price"),
        ({"datasets": {"own": {"target": None}}}, "'target'"),
        ({"datasets": {"own": {"simulate": 1}}}, "either simulate or path"),
        ({"datasets": {"sim": {"simulate": 6}}}, "datasets.sim.simulate"),
        ({"datasets": {"own": {"predictions": True}}}, "M = 2 for 'own'"),
        ({"datasets": {"own": {"encoding": "klingon"}}}, "klingon"),
        ({"datasets": {"sim": {"simulate": "wave"}}}, "from 1 to 5, or module.function"),
        ({"datasets": {"sim": {"simulate": "a.b", "n": None}}}, "datasets.sim: a simulation of"),
        ({"datasets": {"sim": {"simulate": "math.wave"}}}, "datasets.sim.simulate: module 'math'"),
        ({"datasets": {"sim": {"simulate": "math.sin"}}}, "datasets.sim.params: math.sin(n, "),
        ({"datasets": {"sim": {"params": {"nose": 1}}}}, "datasets.sim.params"),
        ({"methods": {"comb": False}}, "every method of tables.tiny is switched off"),
        ({"methods": {"a": {"kernal": 1}}}, "methods.a: unknown key 'kernal'"),
        ({"methods": {"a": {"projection": "pac"}}}, "methods.a: projection must be"),
        ({"methods": {"a": {"protocol": "cv"}}}, "methods.a.protocol"),
        ({"methods": {"a": {"dimensions": [9]}}}, "methods.a.dimensions: m = 9"),
        ({"methods": {"a": {"params": {}}}}, "methods.a.params: this key has no effect without"),
        ({"methods": {"a": {"estimator": RIDGE, "alpha": 1}}}, "methods.a.alpha: this key"),
        ({"methods": {"a": {"estimator": RIDGE, "params": {"b": 1}}}}, "methods.a: Ridge"),
        ({"methods": {"a": {"estimator": RIDGE, "inputs": True}}}, "takes no inputs"),
        ({"methods": {"a": {"estimator": "sklearn.svm.SVC"}}}, "is not a regressor"),
        ({"methods": {"a b": {}}}, "methods.a b: a name has"),
        ({"methods": {"a.b": {}}}, "methods.a.b: a name has"),
        ({"tables": {"tiny": {"datasets": ["sim"], "methods": ["cmb"]}}}, "Did you mean 'comb'?"),
        ({"tables": {"tiny_paired": ["sim"]}}, "'tiny_paired' would overwrite"),
        ({"reference": "comb3"}, "reference: unknown row of sim 'comb3'"),
        ({"comparison": {"methods": {"hybrid": False}}}, "comparison.reference"),
        ({"sweeps": {"tiny": SWEEP}}, "sweeps: 'tiny' would overwrite"),
        ({"sweeps": {"s": SWEEP | {"vary": "m"}}}, "sweeps.s.vary"),
        ({"sweeps": {"s": SWEEP | {"values": [40.5]}}}, "sweeps.s.values: they count n"),
        ({"sweeps": {"s": SWEEP | {"vary": "machines"}}}, "has only 5 machines"),
        ({"sweeps": {"s": SWEEP | {"datasets": ["own"], "values": [99]}}}, "has only 70 rows"),
        ({"sweeps": {"s": SWEEP | {"datasets": ["own"], "vary": "noise"}}}, "has no noise"),
        ({"datasets": {"own": {"time": "a"}}, "aggregation": {"cv": "loo"}}, "its own future"),
    ],
)
def test_a_mistake_is_named(design, overlay, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        design(**{"tables": {"tiny": ["sim", "own"]}} | overlay)


def test_a_failing_import_shows_the_users_traceback(design):
    Path("faulty.py").write_text("import os\nos.environ['NO_SUCH_KEY']")
    with pytest.raises(
        ConfigError, match=r"(?s)methods.a: its code.*faulty.py\", line 2.*KeyError"
    ):
        design(methods={"a": {"estimator": "faulty.Model"}})


@pytest.mark.parametrize("path", sorted(ROOT.glob("overlays/*.yaml")), ids=lambda path: path.stem)
def test_every_overlay_is_valid(design, path):
    assert design(tiny=False, **yaml.safe_load(path.read_text())).used_datasets


def test_the_default_config_is_the_papers_study(design):
    study = design(tiny=False)
    names = [f"model{i}" for i in range(1, 6)] + ["abalone", "boston"]
    papers = {d.name: paper_dataset(d.name, d.entry, d.shape) for d in study.used_datasets}
    assert papers == {name: name for name in names} | {"concrete": None, "la_haute_borne": None}
    configured = [make_family(*block).machine_names() for block in study.config["machines"].items()]
    assert configured == [family.machine_names() for family in paper_machines()]
    assert sum(map(len, configured)) == 1000
    for key in ("seed", "replicates", "dimensions"):
        assert study.config[key] == SCHEMA[key]["default"]


@pytest.mark.parametrize(
    ("name", "entry", "paper"),
    [
        ("air", {"path": "own.csv", "target": "y"}, "air"),
        ("turbine", {"path": "own.csv", "target": "y"}, "turbine"),
        ("boston", {"path": "own.csv", "target": "y"}, None),
        ("boston", {"target": "crim"}, None),
        ("model5", {"noise": 0.5}, None),
        ("model5", {"noise": 0.5, "paper": "model5"}, "model5"),
        ("model1", {"simulate": 2}, "model2"),
        ("model1", {"paper": False}, None),
    ],
)
def test_the_papers_figures_go_only_with_the_papers_data(design, name, entry, paper):
    dataset = design(tables={"tiny": [name]}, datasets={name: entry}).datasets[name]
    assert paper_dataset(name, dataset.entry, dataset.shape) == paper


def test_an_exponent_is_a_number_though_yaml_reads_it_as_text(design):
    assert (
        design(**yaml.safe_load("aggregation: {bandwidth: 1e-3}")).methods["comb"]["bandwidth"]
        == 0.001
    )


def test_every_option_of_the_method_and_every_family_is_reachable(design):
    keys = SCHEMA["aggregation"]["properties"]
    fields = {field.name for field in dataclasses.fields(Method)}
    assert {*keys, "n_components"} == fields | {"cv", "projection_params"}
    assert all(f"`{kernel}`" in keys["kernel"]["description"] for kernel in KERNELS)
    assert set(design(machines=dict.fromkeys(FAMILIES, True)).config["machines"]) == set(FAMILIES)


def test_resources_follow_the_datasets_size(design):
    small, large = (design(datasets={"sim": {"n": n}}) for n in (100, 10**7))
    for step in ("data", "fit_rf", "aggregation", "scores"):
        less, more = (study.cost(step, study.datasets["sim"]) for study in (small, large))
        assert more.megabytes > less.megabytes + 100
        assert more.minutes(30) > less.minutes(30)
    assert large.blocks(large.datasets["sim"]) == ["0", "1"]


def test_the_configs_page_is_current():
    page = subprocess.check_output([sys.executable, ROOT / "docs/write_config.py"], text=True)
    assert (ROOT / "docs/config.md").read_text() == page
