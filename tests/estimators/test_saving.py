"""`save` and `load`: the same model comes back, with its fitted state or by a refit."""

import json
import warnings
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lightgbm import LGBMRegressor
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    StackingRegressor,
)
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GroupKFold, RandomizedSearchCV, RepeatedKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, SplineTransformer
from sklearn.svm import SVR
from xgboost import XGBRegressor

import kcagg
from kcagg import ConsensusRegressor, HybridAggregator, KernelAggregator
from kcagg.core.kernels import KERNELS
from kcagg.machines import FAMILIES, make_encoder, make_family
from kcagg.machines.default import default_machines
from kcagg.reading import DataError
from kcagg.resampling import make_splits
from kcagg.writing.model_file import archive

ROWS = 80
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "size": RNG.uniform(1, 9, ROWS),
        "memory": RNG.choice(["small", "large", None], ROWS),
        "zone": pd.Categorical(RNG.choice([30, 10, 20], ROWS), [30, 20, 10]),
        "day": pd.Timestamp("2024-01-01", tz="Europe/Paris") + pd.to_timedelta(range(ROWS), "D"),
        "price": [f"{value:,}" for value in RNG.integers(1000, 9000, ROWS)],
    }
)
Y = TABLE["size"] ** 2 + 5 * (TABLE["memory"] == "large") + RNG.uniform(size=ROWS)
P = Y.to_numpy()[:, None] + RNG.normal(size=(ROWS, 4))
GROUPS = np.array([f"site {number}" for number in RNG.integers(12, size=ROWS)])
WEIGHTS = RNG.integers(0, 4, ROWS)


class Mine(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.zeros(len(X))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.kcagg"


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    changed = change(members[member].decode("latin-1"))
    assert changed != members[member].decode("latin-1")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in (members | {member: changed}).items():
            new.writestr(name, content)


def answers(model, X, **options):
    bounds = model.predict_interval(X, **options) if hasattr(model, "predict_interval") else []
    return np.append(model.predict(X, **options), bounds)


def assert_survives(model, path, X, **options):
    """The fitted state gives the very same numbers, and a refit gives them up to rounding."""
    model.save(path)
    expected = answers(model, X, **options)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*refitted")
        loaded = kcagg.load(path)
    assert type(loaded) is type(model)
    np.testing.assert_array_equal(answers(loaded, X, **options), expected)
    loaded.save(path)
    rewrite(path, "kcagg.json", lambda text: text.replace('"code": "', '"code": "other'))
    with pytest.warns(UserWarning, match="fitted by other code .* refitted from its 80 training"):
        refitted = kcagg.load(path)
    np.testing.assert_allclose(answers(refitted, X, **options), expected, rtol=1e-7)


def test_the_default_model_survives_without_a_seed_of_its_own(path):
    assert_survives(ConsensusRegressor(cv=2).fit(TABLE, Y), path, TABLE[::7])


@pytest.mark.parametrize("kernel", KERNELS)
def test_each_kernel_survives(path, kernel):
    assert_survives(KernelAggregator(kernel, 3, loss="huber").fit(P, Y), path, P[:9] + 0.1)


@pytest.mark.parametrize(
    "model",
    [
        HybridAggregator(cv=GroupKFold(3)),
        KernelAggregator(input_weight=0.3, cv="loo", bandwidth=np.array([0.5, 2, 8])),
    ],
)
def test_weights_groups_and_inputs_survive(path, model):
    named, inputs = pd.DataFrame(P, columns=[*"abcd"]), TABLE[["size"]]
    model.fit(named, Y, sample_weight=WEIGHTS, groups=GROUPS, inputs=inputs)
    assert_survives(model, path, named[:9] + 0.1, inputs=inputs[:9])


@pytest.mark.parametrize(
    "settings",
    [
        {"cv": TimeSeriesSplit(3, gap=2)},
        {"cv": list(TimeSeriesSplit(3).split(P))},
        {"cv": make_splits(3, P, Y.to_numpy(), RNG, times=np.arange(ROWS)[::-1] // 2)},
        {"cv": RepeatedKFold(n_splits=2, n_repeats=2, random_state=1)},
        {"split": 0.5, "aggregator": KernelAggregator("triangular"), "scale_inputs": "minmax"},
        {"aggregator": make_pipeline(PCA(1), LinearRegression())},
    ],
)
def test_protocols_survive(path, settings):
    model = ConsensusRegressor({"ridge": "ridge", "knn": {"k": range(2, 4)}}, **settings)
    assert_survives(model.fit(TABLE, Y, sample_weight=WEIGHTS), path, TABLE[::7])


def test_every_family_survives(path):
    machines = {name: make_family(name) for name in FAMILIES}
    for family in machines.values():
        few = {"trees": 3, "k": 3}
        family.set_params(**{key: few[key] for key in few.keys() & family.get_params().keys()})
    machines["svr"] = make_family("svr", {"estimator": "sklearn.svm.SVR", "grid": {"C": [1, 9]}})
    model = ConsensusRegressor(machines, KernelAggregator(), split=0.5)
    assert_survives(model.fit(P, Y, groups=GROUPS), path, P[:9])


def test_the_default_machines_have_names_that_last():
    assert {type(family) for family in default_machines()} <= set(FAMILIES.values())


def test_scikit_learn_machines_survive(path, tmp_path):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["memory", "zone"]),
        (TfidfVectorizer(analyzer="char"), "price"),
        (SplineTransformer(), make_column_selector(dtype_include=float)),
    )
    search = RandomizedSearchCV(
        Ridge(),
        {"alpha": stats.loguniform(0.1, 10)},
        n_iter=2,
        cv=2,
        scoring=make_scorer(mean_absolute_error, greater_is_better=False),
    )
    framed = SimpleImputer().set_output(transform="pandas")
    machines = {
        "columns": make_pipeline(columns, SVR(), memory=str(tmp_path / "cache")),
        "framed": make_pipeline(make_encoder(), framed, SelectKBest(f_regression, k=2), search),
        "log": TransformedTargetRegressor(KNeighborsRegressor(), func=np.log, inverse_func=np.exp),
        "process": GaussianProcessRegressor(RBF(2) + WhiteKernel(), optimizer=None),
        "stack": StackingRegressor([("forest", RandomForestRegressor(3))], Ridge(), cv=2),
        "boosted": GradientBoostingRegressor(n_estimators=3, loss="huber"),
        "binned": HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=5),
        "lightgbm": LGBMRegressor(n_estimators=3, min_child_samples=5, verbose=-1),
        "xgboost": XGBRegressor(n_estimators=3, max_depth=2),
    }
    assert_survives(ConsensusRegressor(machines, cv=2).fit(TABLE, Y), path, TABLE[::7])


def test_settings_go_by_public_names_and_leave_out_others_defaults(path):
    ConsensusRegressor([make_family("knn", {"k": 3}), SVR(C=2)]).fit(P, Y).save(path)
    text = zipfile.ZipFile(path).read("settings.json").decode()
    assert '{"estimator": ["sklearn.svm.SVR", {"dict": [["C", 2]]}, null]}' in text
    assert '{"family": ["knn", ' in text
    assert "kcagg." not in text


def test_what_changes_after_the_fit_is_not_saved(path):
    X, y = P.copy(), Y.to_numpy(copy=True)
    model = ConsensusRegressor(["ridge"], KernelAggregator()).fit(X, y)
    X[:], y[:] = 0, 0
    model.machines.append("tree")
    model.set_params(aggregator__kernel="naive", cv=2)
    assert_survives(model, path, P[:9])


def test_identifiers_group_names_and_row_labels_are_not_stored(path, caplog):
    secrets = [f"secret-{number:05}" for number in RNG.permutation(ROWS)]
    X = TABLE.assign(customer_id=secrets).set_axis(secrets)
    groups = np.char.add("secret ", GROUPS)
    model = ConsensusRegressor(["ridge", "tree"]).fit(X, Y.set_axis(secrets), groups=groups)
    assert_survives(model, path, X[::7])
    assert "holds the 80 training rows" in caplog.text
    with zipfile.ZipFile(path) as file:
        for name in file.namelist():
            content = file.read(name)
            if name.endswith(".parquet"):
                content = pd.read_parquet(BytesIO(content)).to_csv().encode()
            assert b"secret" not in content
            assert "secret".encode("utf-32-le") not in content


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        (Mine(), "machines > mine: the class .*Mine"),
        (make_pipeline(FunctionTransformer(lambda X: X), Ridge()), "mine > .* > func: .*<lambda>"),
        (FrozenEstimator(Ridge().fit(P, Y)), "machines > mine: a frozen estimator"),
    ],
)
def test_a_machine_that_cannot_be_stored_is_named_and_the_old_file_stays(path, machine, cause):
    path.write_text("old")
    model = ConsensusRegressor([("mine", machine), "ridge"]).fit(P, Y)
    with pytest.raises(ValueError, match=f"^[^\n]*not saved[^\n]*{cause}[^\n]*$"):
        model.save(path)
    assert path.read_text() == "old"


def test_a_failed_write_keeps_the_old_file(path, monkeypatch):
    def full_disk(self, file):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(archive.StateEncoder, "write_arrays", full_disk)
    with pytest.raises(DataError, match="model.kcagg: No space left"):
        KernelAggregator().fit(P, Y).save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_an_unfitted_model_is_not_saved(path):
    with pytest.raises(NotFittedError):
        HybridAggregator().save(path)


def test_damage_anywhere_is_one_line_or_changes_nothing(path):
    model = KernelAggregator().fit(P, Y)
    model.save(path)
    whole, refusals = path.read_bytes(), []
    places = range(0, len(whole), len(whole) // 60)
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in places]
    for content in [*flipped, b"", whole[:-30], whole[: len(whole) // 2], b"a,b\n1,2\n"]:
        path.write_bytes(content)
        try:
            np.testing.assert_array_equal(kcagg.load(path).predict(P), model.predict(P))
        except DataError as error:
            refusals.append(str(error))
    assert len(refusals) > 50
    assert all(line.startswith(f"{path}: is damaged") and "\n" not in line for line in refusals)


def long_text(_):
    column = pa.DictionaryArray.from_arrays(np.zeros(10**4, np.int32), ["x" * 10**6])
    pq.write_table(pa.table({"0": column}), file := BytesIO(), compression="zstd")
    return file.getvalue()


@pytest.mark.parametrize(
    ("member", "change"),
    [
        ("settings.json", lambda text: text + " " * 60 * 10**6),
        ("kcagg.json", lambda text: text.replace('"rows": 80', '"rows": 80000000')),
        ("X.parquet", lambda _: pd.DataFrame({"0": np.zeros(10**7, bool)}).to_parquet()),
        ("X.parquet", long_text),
    ],
)
def test_a_file_that_expands_hugely_is_refused(path, member, change):
    KernelAggregator().fit(P, Y).save(path)
    rewrite(path, member, change)
    with pytest.raises(DataError, match="expands to .* far more than"):
        kcagg.load(path)


def test_without_a_fitted_part_saving_and_loading_both_say_that_it_refits(path, caplog):
    model = KernelAggregator().fit(P, Y)
    model.unknown_ = Mine()
    model.save(path)
    assert "loading refits" in caplog.text
    with pytest.warns(UserWarning, match="holds no fitted state"):
        np.testing.assert_allclose(kcagg.load(path).predict(P), model.predict(P))


def test_a_newer_format_is_refused(path):
    KernelAggregator().fit(P, Y).save(path)
    rewrite(path, "kcagg.json", lambda _: json.dumps({"format": 99}))
    with pytest.raises(DataError, match="has format 99.* upgrade kcagg"):
        kcagg.load(path)


def test_another_version_of_a_library_refits_without_reading_the_state(path, monkeypatch):
    model = HybridAggregator().fit(P, Y)
    model.save(path)
    rewrite(path, "fitted/state.json", lambda _: "of classes that are gone")
    monkeypatch.setattr("sklearn.__version__", "9.9")
    with pytest.warns(UserWarning, match="fitted with sklearn .*, and this is 9.9"):
        np.testing.assert_allclose(kcagg.load(path).predict(P), model.predict(P))


@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        ("settings.json", "sklearn.svm.SVR", "planted.Machine"),
        ("settings.json", "sklearn.linear_model.Ridge", "planted.Machine"),
        ("settings.json", "sklearn.svm.SVR", "sklearn.pipeline.Counter"),
        ("settings.json", "numpy.log1p", "numpy.load"),
        ("settings.json", "numpy.log1p", "planted.Machine"),
        ("settings.json", '[["steps"', '[["memory", "cache"], ["steps"'),
        ("fitted/state.json", "sklearn.svm.SVR", "planted.Machine"),
        ("fitted/state.json", '"estimator", "sklearn.linear_model.R', '"estimator", "planted.R'),
        ("fitted/state.json", '"support_"', '"predict"'),
    ],
)
def test_only_listed_classes_and_functions_are_loaded(path, monkeypatch, member, old, new):
    (path.parent / "planted.py").write_text("open(__file__ + '.ran', 'w')\nclass Machine: pass")
    monkeypatch.syspath_prepend(path.parent)
    machines = {
        "svr": make_pipeline(FunctionTransformer(np.log1p), SVR()),
        "grid": {"estimator": "sklearn.linear_model.Ridge"},
    }
    ConsensusRegressor(machines, KernelAggregator(), split=0.5).fit(abs(P), Y).save(path)
    rewrite(path, member, lambda text: text.replace(old, new))
    with pytest.raises(DataError, match="was not opened, since a model file may not hold"):
        kcagg.load(path)
    assert not (path.parent / "planted.py.ran").exists()
