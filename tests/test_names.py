"""The dictionary of ids, against a dict and sorted()."""

from unittest import mock

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrlink
from mrlink.mr_jobs import number_nodes
from mrlink.mr_jobs.core.strings import from_strings, to_strings
from mrlink.mr_jobs.graph import merging, names
from mrlink.mr_jobs.kernels.names import HASHED
from tests.helpers import write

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
        assert held.order().tolist() == [numbers[name] for name in ordered]
        assert to_strings(held.spelled()).to_pylist() == list(numbers)
        assert held.find(spelled(asked)).tolist() == [numbers.get(name, -1) for name in asked]


@given(st.lists(st.lists(st.tuples(IDS, IDS), min_size=1, max_size=20), min_size=1, max_size=5), st.integers(1, 9))
def test_many_dictionaries_merge_a_range_at_a_time(files, block):
    files[0].append(("a", "b"))
    paths = [write(f"{at}.tsv", [("source", "target"), *links]) for at, links in enumerate(files)]
    options = {"score": "pa", "top_k": 3, "keep_existing": True}
    with (
        mock.patch.object(number_nodes, "MAPPER_IDS", 0),
        mock.patch.multiple(merging, _IDS_IN_A_BLOCK=block, _BLOCKS_IN_A_RANGE=2),
    ):
        found = mrlink.predict(paths, **options)
    assert found == mrlink.predict(paths, **options)
    linked = {name for links in files for link in links if link[0] != link[1] for name in link}
    ordered = sorted(linked, key=lambda name: (len(name.encode()), name.encode()))
    assert list(dict.fromkeys(found["source"].to_pylist())) == ordered
