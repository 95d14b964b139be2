import contextlib

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from cuspid_shared.errors import BackendUnavailable, BadInput, CuspidError, NoValidPlan
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from cuspid_shared.settings import Limits, Settings
from cuspid_shared.wire import messages, packets

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

DTYPES = st.one_of(arrays.boolean_dtypes(), arrays.integer_dtypes(), arrays.floating_dtypes())
ARRAYS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=4))
LEAVES = st.one_of(
    st.none(), st.booleans(), st.integers(-(2**63), 2**63), st.floats(allow_nan=False), st.text(), ARRAYS
)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.integers(0, 99) | st.text(), inner))
TRIANGLE = Mesh(np.eye(3), np.array([[0, 1, 2]]))
STILL = np.tile(np.eye(4), (2, 1, 1))
PLAN = Plan({11: TRIANGLE.hash}, {11: np.eye(4)}, {11: STILL}, STILL, True, Settings(tooth_limits={11: Limits(0.1)}))


def wire(value, **options):
    return b"".join(messages.encode(value, **options))


def with_header(fields, buffers=b""):
    header = msgpack.packb(fields)
    return len(header).to_bytes(8, "little") + header + bytes(-len(header) % 8) + buffers


def array_of(dtype, shape, offset=0):
    return {"cuspid:type": "array", "dtype": dtype, "shape": shape, "offset": offset}


@seeded
@given(VALUES)
def test_values_arrive_as_they_were_sent(value):
    np.testing.assert_equal(messages.decode(wire(value)), value)


@seeded
@given(ARRAYS)
def test_arrays_keep_shape_and_kind_whatever_their_layout(array):
    arrived = messages.decode(wire(array.T))
    assert (arrived.shape, arrived.dtype) == (array.T.shape, array.dtype.newbyteorder("<"))
    assert arrived.flags.aligned


def test_meshes_plans_and_settings_arrive_as_themselves():
    mesh, plan, options = messages.decode(wire([TRIANGLE, PLAN, PLAN.settings]))
    assert (mesh.hash, plan.to_dict(), options) == (TRIANGLE.hash, PLAN.to_dict(), PLAN.settings)


def test_a_mesh_can_go_by_its_hash_alone():
    assert messages.decode(wire(TRIANGLE, in_full=lambda mesh: False)) == TRIANGLE.hash


@pytest.mark.parametrize(
    "data",
    [
        with_header(array_of("|O", [1]), bytes(8)),
        with_header(array_of("<f8", [10**12, 10**12]), bytes(8)),
        with_header(array_of("<f8", [-1]), bytes(8)),
        with_header([array_of("<f8", [1])] * 2, bytes(8)),  # two arrays on one buffer
        with_header({"cuspid:type": "pickle"}),
        wire(Mesh(np.eye(3), np.array([[0, 1, 3]]))),
        wire(np.zeros(100))[:-9],
        (2**60).to_bytes(8, "little"),
        (5000).to_bytes(8, "little") + b"\x91" * 5000,
    ],
    ids=range(9),
)
def test_malformed_messages_are_refused(data):
    with pytest.raises(BadInput, match="malformed"):
        messages.decode(data)


@pytest.mark.parametrize(
    ("read", "sound"),
    [
        (messages.decode, wire({"mesh": TRIANGLE, "file": messages.Upload(np.zeros(3, "u1")), "poses": STILL})),
        (messages.decode, wire(PLAN)),
        (packets.unpack, packets.pack("request", 1, size=3, data=b"abc")),
    ],
    ids=["arrays", "plan", "packet"],
)
def test_damaged_bytes_give_a_value_or_a_typed_error(read, sound):
    random = np.random.default_rng(0)
    for _ in range(2000):
        damaged = np.frombuffer(sound, np.uint8).copy()
        count = random.integers(1, 4)
        damaged[random.integers(len(sound), size=count)] = random.integers(256, size=count)
        with contextlib.suppress(CuspidError), np.errstate(all="ignore"):
            read(damaged[: random.choice([len(sound), random.integers(len(sound))], p=[0.9, 0.1])].tobytes())


@pytest.mark.parametrize("size", [0, packets.PART_BYTES - 64, packets.PART_BYTES, 3 * packets.PART_BYTES + 1])
def test_long_messages_are_cut_into_parts_and_joined(size):
    content, assembly = np.random.default_rng(0).integers(256, size=size, dtype=np.uint8), packets.Assembly()
    parts = list(packets.parts("result", 1, messages.encode(content)))
    *early, message = (assembly.add(packets.unpack(part)) for part in parts)
    assert max(map(len, parts)) <= packets.MAX_PACKET_BYTES and early == [None] * len(early)
    assert np.array_equal(messages.decode(message), content)


def test_errors_keep_their_type():
    error = packets.error_of(packets.unpack(packets.pack_error(NoValidPlan("Tooth 11 is stuck."), 1)))
    assert (type(error), str(error)) == (NoValidPlan, "Tooth 11 is stuck.")


def test_another_version_is_named():
    with pytest.raises(BackendUnavailable, match=r"cannot work with Cuspid 9\.9 \(protocol 7\)"):
        packets.unpack(msgpack.packb({"protocol": 7, "version": "9.9"}))
