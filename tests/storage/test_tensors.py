import hashlib

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sparring.errors import DivergenceError, InputError
from sparring.storage import formats
from sparring.storage.tensors import DamagedFileError, digest, read_tensors, write_tensors

AWKWARD = {
    "scalar": np.float32(2.5),
    "empty": np.zeros((0, 3), np.int8),
    "mask": np.array([True, False]),
    "transposed": np.arange(6.0).reshape(2, 3).T,
    "strided": np.arange(10, dtype=np.uint32)[::-3],
    "broadcast": np.broadcast_to(np.float16(1), (2, 2)),
}
DTYPES = st.sampled_from(["?", "u1", "i2", "u4", "i8", "f2", "f4", ">f4", "f8"])


def test_awkward_arrays_and_the_header_survive(tmp_path):
    header = {"z": [0.1, None, "é"], "a": {"kind": 2**70}}
    write_tensors(tmp_path / "a", "policy", header, AWKWARD)
    read_header, ours = read_tensors(tmp_path / "a", "policy")
    assert list(read_header.items()) == list(header.items())
    for tensors in (ours, safetensors.numpy.load_file(tmp_path / "a")):
        for name, array in AWKWARD.items():
            np.testing.assert_array_equal(tensors[name], array, strict=True)


def test_bfloat16_survives_and_is_told_from_other_types_of_its_width(tmp_path):
    array = np.array([[1.5, -2.0], [3e30, 0.0]], ml_dtypes.bfloat16)
    write_tensors(tmp_path / "a", "policy", {}, {"w": array.T, "scalar": array[1, 0]})
    _, read = read_tensors(tmp_path / "a", "policy")
    assert (read["w"].dtype, read["w"].tolist()) == (array.dtype, array.T.tolist())
    assert (read["scalar"].shape, read["scalar"]) == ((), array[1, 0])
    assert len({digest({"w": array.view(dtype)}) for dtype in (array.dtype, "f2", "u2")}) == 3


def test_a_header_that_is_not_finite_replaces_nothing(tmp_path):
    write_tensors(tmp_path / "a", "checkpoint", {"elo": 1200.0}, {})
    with pytest.raises(DivergenceError, match="not finite"):
        write_tensors(tmp_path / "a", "checkpoint", {"elo": float("nan")}, {})
    assert read_tensors(tmp_path / "a", "checkpoint")[0] == {"elo": 1200.0}


@given(
    st.dictionaries(st.text(max_size=5), arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0)))
)
def test_equal_content_gives_equal_bytes(tmp_path_factory, tensors):
    folder = tmp_path_factory.mktemp("tensors")
    write_tensors(folder / "a", "policy", {"n": 1}, tensors)
    header, read = read_tensors(folder / "a", "policy")
    write_tensors(folder / "b", "policy", header, dict(reversed(read.items())))
    assert (folder / "a").read_bytes() == (folder / "b").read_bytes()
    for name, array in tensors.items():
        np.testing.assert_array_equal(read[name], array)


def test_a_truncation_or_a_flipped_bit_in_any_byte_is_damage(tmp_path):
    path = tmp_path / "a"
    write_tensors(path, "policy", {"steps": 12}, {"w": np.arange(3, dtype=np.float32)})
    whole = path.read_bytes()
    number = int.from_bytes(whole)
    flipped = [(number ^ 1 << bit).to_bytes(len(whole)) for bit in range(0, 8 * len(whole), 3)]
    for damaged in [whole[:length] for length in range(len(whole))] + flipped + [whole + b"\0"]:
        path.write_bytes(damaged)
        with pytest.raises(DamagedFileError, match=r"\A.*damaged.*\Z"):
            read_tensors(path, "policy")


@pytest.mark.parametrize(
    "content",
    [b"game: chess\n", b"PK\3\4" * 99, b"\2\0\0\0\0\0\0\0[]", safetensors.numpy.save({"w": np.ones(2)})],
    ids=["text", "zip", "list", "safetensors"],
)
def test_a_foreign_file_is_refused(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(DamagedFileError, match="not a Sparring policy file"):
        read_tensors(tmp_path / "a", "policy")


@pytest.mark.parametrize(
    ("name", "words"), [("other", "checkpoint file"), ("newer", "newer Sparring"), ("absent", "No such file")]
)
def test_what_is_not_damage_is_not_called_so(tmp_path, monkeypatch, name, words):
    write_tensors(tmp_path / "other", "checkpoint", {}, {})
    with monkeypatch.context() as patch:
        patch.setattr(formats, "FORMAT_VERSION", formats.FORMAT_VERSION + 1)
        write_tensors(tmp_path / "newer", "policy", {}, {})
    with pytest.raises(InputError, match=words) as caught:
        read_tensors(tmp_path / name, "policy")
    assert type(caught.value) is InputError


def test_a_newer_file_with_arrays_of_an_unknown_type_is_not_just_called_damaged(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(formats, "FORMAT_VERSION", 9)
        write_tensors(tmp_path / "a", "policy", {}, {"w": np.ones(2, np.float16)})
    (tmp_path / "a").write_bytes((tmp_path / "a").read_bytes().replace(b'"F16"', b'"X16"'))
    with pytest.raises(InputError, match=r"needs a newer Sparring.*format 9"):
        read_tensors(tmp_path / "a", "policy")


def test_the_digest_covers_names_dtypes_shapes_and_bytes():
    zeros = np.zeros(4, np.int32)
    variants = [
        {"a": zeros},
        {"b": zeros},
        {"a": zeros.view("f4")},
        {"a": zeros.reshape(2, 2)},
        {"a": zeros + 1},
    ]
    assert len({digest(variant) for variant in variants}) == len(variants)
    assert digest({"a": zeros}) == hashlib.sha256(b'["a", "<i4", [4]]' + bytes(16)).hexdigest()
