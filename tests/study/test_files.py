"""The files that jobs hand to each other."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from kcagg.study.files import Block, DamagedFileError, write_block
from kcagg.study.names import block_names, parse_block

ARRAYS = arrays.arrays(
    st.sampled_from(["f8", "i4", "?", "U3"]), arrays.array_shapes(min_dims=0, min_side=0)
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(ARRAYS)
def test_a_block_reads_as_numpy_reads_it(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "block.npz"
    write_block(path, [(3, {"a/b": values.T, "absent": None})])
    assert list(read := Block(path).read(3)) == ["a/b"]
    with np.load(path) as archive:
        np.testing.assert_array_equal(archive["3/a/b"], values.T, strict=True)
    np.testing.assert_array_equal(read["a/b"], values.T, strict=True)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:300] + b"x" + b[301:]]
)
def test_damage_is_named(tmp_path, damage):
    write_block(path := tmp_path / "block.npz", [(0, {"y": np.arange(99.0)})])
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DamagedFileError, match="block.npz is damaged"):
        Block(path).read(0)


@settings(derandomize=True)
@given(st.integers(1, 70), st.integers(1, 40), st.integers(0, 30))
def test_blocks_cover_the_replicates_and_only_the_last_one_changes(count, size, more):
    blocks = block_names(count, size)
    assert [number for block in blocks for number in parse_block(block)] == list(range(count))
    assert set(blocks[:-1]) <= set(block_names(count + more, size))
