"""The config's checks, and the plan that it gives."""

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

ROOT = Path(__file__).parents[2]
SCHEMA = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())["properties"]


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
        ({"datasets": {"own": {"time": "a"}}, "aggregation": {"cv": "loo"}}, "its own future"),
    ],
)
def test_a_mistake_is_named(plan, overlay, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        plan(**overlay)


def test_the_default_config_is_the_papers_study(plan):
    study = plan(tiny=False)
    names = [f"model{i}" for i in range(1, 6)] + ["abalone", "boston"]
    papers = {name: dataset.paper for name, dataset in study.datasets.items()}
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
def test_the_papers_figures_go_only_with_the_papers_data(plan, name, entry, paper):
    assert plan(tables={"tiny": [name]}, datasets={name: entry}).datasets[name].paper == paper


def test_numbers_may_arrive_as_text(plan):
    study = plan(dimensions=["2", "3"], aggregation={"bandwidth": "1e-3"})
    assert study.datasets["sim"].dimensions == [2, 3, None]
    assert study.datasets["sim"].method.bandwidth == 0.001


def test_every_option_of_the_method_and_every_family_is_reachable(plan):
    keys = SCHEMA["aggregation"]["properties"]
    assert {*keys, "n_components"} == {field.name for field in dataclasses.fields(Method)}
    assert all(f"`{kernel}`" in keys["kernel"]["description"] for kernel in KERNELS)
    assert set(plan(machines=dict.fromkeys(FAMILIES, True)).families) == set(FAMILIES)


def test_resources_follow_the_datasets_size(plan):
    small, large = (plan(datasets={"sim": {"n": n}}).datasets["sim"] for n in (100, 10**6))
    for action, stage in small.stages.items():
        assert large.stages[action].cost.megabytes > stage.cost.megabytes + 100
        assert large.stages[action].cost.minutes(30) > stage.cost.minutes(30)
        assert large.stages[action].block_size < stage.block_size


def test_the_configs_page_is_current():
    page = subprocess.check_output([sys.executable, ROOT / "docs/write_config.py"], text=True)
    assert (ROOT / "docs/config.md").read_text() == page
