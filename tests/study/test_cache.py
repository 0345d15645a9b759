"""Blocks, digests and whole files."""

import importlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kcagg.study import digests
from kcagg.study.blocks import cover, parse_block, parse_sizes, sized_files
from kcagg.study.store import writing

requests = st.tuples(
    st.integers(1, 12), st.integers(1, 6), st.lists(st.integers(1, 40), unique=True, max_size=25)
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(requests, min_size=1, max_size=4))
def test_any_history_of_configs_computes_each_score_once(tmp_path_factory, history):
    folder, computed = tmp_path_factory.mktemp("cache"), set()
    for count, size, dimensions in history:
        files, held = sized_files(folder, count, size, [*dimensions, None]), set()
        for path in map(Path, files):
            block, sizes = path.stem.split("_")
            scores = {(r, m) for r in parse_block(block) for m in parse_sizes(sizes)}
            if not path.exists():
                assert not scores & computed
                computed |= scores
                path.touch()
            held |= scores
        assert held >= {(r, m) for r in range(count) for m in [*dimensions, None]}
        assert sized_files(folder, count, size, [*dimensions, None]) == files


@settings(derandomize=True)
@given(st.integers(1, 30), st.integers(1, 9), st.integers(0, 9), st.randoms())
def test_a_cover_stays_the_same_while_its_jobs_finish(count, size, earlier, random):
    existing = list(cover(earlier, 4))
    blocks = list(cover(count, size, existing))
    done = random.sample(blocks, len(blocks) // 2)
    assert list(cover(count, size, existing + done)) == blocks


def test_a_code_digest_follows_a_users_imports(tmp_path, monkeypatch):
    package = tmp_path / "my_models"
    package.mkdir()
    sources = {"__init__": "", "a": "def f():\n    from . import b", "b": "", "unused": ""}
    for name, source in sources.items():
        (package / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.invalidate_caches()

    def after_editing(name):
        (package / f"{name}.py").write_text("EDITED = True")
        digests.code_digest.cache_clear()
        digests._read_module.cache_clear()
        return digests.code_digest("my_models.a")

    first = digests.code_digest("my_models.a")
    assert after_editing("unused") == first
    assert after_editing("b") != first


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    def fail_halfway():
        with writing(tmp_path / "table.csv") as file:
            file.write(b"half")
            raise OSError("No space left on device")

    (tmp_path / "table.csv").write_text("old")
    with pytest.raises(OSError, match="No space"):
        fail_halfway()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"table.csv": "old"}
