"""The dictionary of ids, against a dict and sorted()."""

from unittest import mock

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrlink.mr_jobs.core.strings import from_strings, to_strings
from mrlink.mr_jobs.graph import names
from mrlink.mr_jobs.kernels.names import HASHED

# Ids that differ in one place only, at either side of the edges of words, and inside a letter of two bytes.
IDS = st.builds(
    lambda before, letter, after: "x" * before + letter + "x" * after,
    st.integers(0, 34),
    st.sampled_from("xyéè"),
    st.integers(0, 9),
)


def spelled(ids):
    return from_strings(pa.array(ids, pa.string()))


def colliding(ends, text, keys, real=names.name_keys):
    real(ends, text, keys)
    keys[keys >= HASHED] = HASHED


@pytest.mark.parametrize("hashing", [names.name_keys, colliding], ids=["real hashes", "all hashes equal"])
@given(added=st.lists(IDS, max_size=150), asked=st.lists(IDS), prefix=st.sampled_from(["", "account_"]))
def test_ids_are_numbered_found_and_sorted(hashing, added, asked, prefix):
    added, asked = ([prefix + each for each in ids] for ids in (added, asked + added))
    numbers = {name: at for at, name in enumerate(dict.fromkeys(added))}
    ordered = sorted(numbers, key=lambda name: (len(name.encode()), name.encode()))
    with mock.patch.object(names, "name_keys", hashing):
        held = names.Names()
        codes = np.concatenate([held.add(spelled(part)) for part in (added[:70], added[70:])])
        assert codes.tolist() == [numbers[name] for name in added]
        assert held.sort(np.ones(len(numbers), bool)).tolist() == [numbers[name] for name in ordered]
        assert to_strings(held.spelled()).to_pylist() == ordered
        assert held.find(spelled(asked)).tolist() == [ordered.index(name) if name in numbers else -1 for name in asked]
