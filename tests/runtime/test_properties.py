"""What the official package accepts gives the same result here, and nothing crashes."""

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from onnx import TensorProto, helper

import ortgpu
from support import models
from support.models import FLOAT, node, tensor

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
X = np.arange(6, dtype=np.float32).reshape(3, 2)
NUMERIC = [np.dtype(code) for code in "?bBhHiIqQefd"]
REFUSED = object()

shapes = npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
LAYOUTS = [
    lambda x: x,
    np.transpose,
    lambda x: x[::-1] if x.ndim else x,
    lambda x: x[..., ::2] if x.ndim else x,
    lambda x: np.broadcast_to(x, (2, *x.shape)),
]


def arrays(dtype, elements=None):
    plain = npst.arrays(dtype, shapes, elements=elements)
    return st.builds(lambda x, layout: layout(x), plain, st.sampled_from(LAYOUTS))


numeric_arrays = st.sampled_from(NUMERIC).flatmap(arrays)
words = st.text("a1. é語😀", max_size=4)
floats = st.floats(width=32)
int64s = st.integers(-(2**63), 2**63 - 1)
leaves = st.one_of(
    st.sampled_from([None, True, False, "x", "y", "cpu", "\0", "\ud800", b"x", ..., float, X, 2**64, 1j]),
    st.integers(-3, 30),
    floats,
    words,
    numeric_arrays,
    st.sampled_from(NUMERIC).flatmap(npst.from_dtype),
    npst.arrays(npst.scalar_dtypes() | npst.array_dtypes(max_size=2), (2,)),
)
anything = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.lists(inner, max_size=3).map(tuple)
        | st.dictionaries(st.sampled_from(["x", "y", 1, None, 0.5]), inner, max_size=2)
    ),
    max_leaves=4,
)


def typed(operator, given_type, result_type=None, **attributes):
    inputs, outputs = (
        [helper.make_value_info("x", given_type)],
        [helper.make_value_info("y", result_type or given_type)],
    )
    return models.model(
        [node(operator, ["x"], ["y"], **attributes)], inputs, outputs, domains=[("ai.onnx.ml", 1)]
    )


def vectorizer(key, **vocabulary):
    mapping = helper.make_map_type_proto(key, helper.make_tensor_type_proto(FLOAT, []))
    return typed("DictVectorizer", mapping, FLOATS, domain="ai.onnx.ml", **vocabulary)


FLOATS = helper.make_tensor_type_proto(FLOAT, None)
MODELS = {
    **{dtype.name: models.unary(element=helper.np_dtype_to_tensor_dtype(dtype)) for dtype in NUMERIC},
    "string": models.unary(element=TensorProto.STRING),
    "sequence": typed("Identity", helper.make_sequence_type_proto(FLOATS)),
    "optional": typed(
        "OptionalHasElement",
        helper.make_optional_type_proto(FLOATS),
        helper.make_tensor_type_proto(TensorProto.BOOL, []),
    ),
    "optional output": typed("Identity", helper.make_optional_type_proto(FLOATS)),
    "map by string": vectorizer(TensorProto.STRING, string_vocabulary=["x", "y", "é"]),
    "map by number": vectorizer(TensorProto.INT64, int64_vocabulary=[1, 2, -3]),
    "maps out": typed(
        "ZipMap",
        FLOATS,
        helper.make_sequence_type_proto(
            helper.make_map_type_proto(TensorProto.STRING, helper.make_tensor_type_proto(FLOAT, []))
        ),
        domain="ai.onnx.ml",
        classlabels_strings=["a", "é"],
    ),
}
VALID = {
    **{dtype.name: arrays(dtype) for dtype in NUMERIC},
    "string": arrays(object, words) | arrays("U4", words) | st.lists(words, min_size=1),
    "sequence": st.lists(arrays(np.float32), max_size=3),
    "optional": st.none() | arrays(np.float32),
    "optional output": st.none() | arrays(np.float32),
    "map by string": st.dictionaries(st.sampled_from("xyéz"), floats, min_size=1),
    "map by number": st.dictionaries(st.integers(-3, 3) | int64s, floats, min_size=1),
    "maps out": npst.arrays(np.float32, st.tuples(st.integers(1, 3), st.just(2))),
}


@pytest.fixture(scope="module")
def sessions():
    def load(package, model):
        options = package.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        return package.InferenceSession(model, options, ["CPUExecutionProvider"])

    return {
        package: {name: load(package, model) for name, model in MODELS.items()}
        for package in (ortgpu, onnxruntime)
    }


def exact(value):
    """A form that == compares strictly, and in which NaN equals itself."""
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, repr(value.tolist())
    if isinstance(value, list):
        return [exact(each) for each in value]
    return repr(value)


def attempt(action, *arguments):
    try:
        return exact(action(*arguments))
    except SystemError:
        raise
    except Exception:
        return REFUSED


def agree(action):
    """Ours may accept more."""
    expected, actual = attempt(action, onnxruntime), attempt(action, ortgpu)
    assert expected is REFUSED or exact(action(ortgpu)) == actual == expected


def still_works(sessions):
    assert exact(sessions[ortgpu]["float32"].run(None, {"x": X})) == exact([X])


@pytest.mark.parametrize("kind", MODELS)
@settings(seeded, max_examples=20)
@given(data=st.data())
def test_each_type_of_input(sessions, kind, data):
    feed = {"x": data.draw(VALID[kind])}
    ours, theirs = (sessions[package][kind].run(None, feed) for package in (ortgpu, onnxruntime))
    assert exact(ours) == exact(theirs)


@pytest.mark.parametrize("kind", ["float32", "int64", "bool", "string"])
@seeded
@given(x=st.recursive(st.integers(-3, 3) | floats | st.booleans() | words, st.lists, max_leaves=4))
def test_lists_as_tensors(sessions, kind, x):
    agree(lambda package: sessions[package][kind].run(None, {"x": x}))


@settings(seeded, max_examples=200)
@given(x=anything, kind=st.sampled_from(["float32", "int64", "uint8", "bool", "optional", "map by number"]))
def test_any_object_as_an_input(sessions, kind, x):
    agree(lambda package: sessions[package][kind].run(None, {"x": x}))


@seeded
@given(names=anything | st.lists(st.sampled_from(["y", b"y", "x"]), max_size=2))
def test_any_object_as_output_names(sessions, names):
    agree(lambda package: sessions[package]["float32"].run(names, {"x": X}))


@seeded
@given(x=numeric_arrays)
def test_an_ortvalue_describes_its_array(x):
    def seen(package):
        value = package.OrtValue.ortvalue_from_numpy(x.copy())
        facts = "shape data_type element_type device_name is_tensor has_value tensor_size_in_bytes numpy"
        return exact([getattr(value, fact)() for fact in facts.split()])

    assert seen(ortgpu) == seen(onnxruntime)
    assert exact(ortgpu.OrtValue.ortvalue_from_numpy(x).numpy()) == exact(x)


@seeded
@given(x=numeric_arrays)
def test_bindings_and_ortvalues_run_as_arrays_do(sessions, x):
    def seen(package):
        session, value = sessions[package][x.dtype.name], package.OrtValue.ortvalue_from_numpy(x.copy())
        binding = session.io_binding()
        binding.bind_cpu_input("x", x)
        binding.bind_output("y")
        session.run_with_iobinding(binding)
        [direct] = session.run_with_ort_values(["y"], {"x": value})
        return exact([*binding.copy_outputs_to_cpu(), direct.numpy(), *session.run(None, {"x": value})])

    assert seen(ortgpu) == seen(onnxruntime) == exact([x] * 3)


@settings(seeded, max_examples=200)
@given(data=st.data(), kind=st.sampled_from(["SessionOptions", "RunOptions"]), value=anything)
def test_any_object_as_an_option(data, kind, value):
    # The official package truncates numpy's floats and bools to a number. Ours takes only integers.
    assume(not isinstance(value, np.ndarray | np.generic) or value.dtype.kind in "iu")
    members = vars(getattr(onnxruntime, kind))
    name = data.draw(st.sampled_from(sorted(key for key in members if isinstance(members[key], property))))

    def set_and_get(package):
        options = getattr(package, kind)()
        setattr(options, name, value)
        result = getattr(options, name)
        return getattr(result, "value", result)

    agree(set_and_get)


@settings(seeded, max_examples=200)
@given(data=st.data(), kind=st.sampled_from(sorted(MODELS)), a=anything, b=anything)
def test_no_argument_does_harm(sessions, data, kind, a, b):
    """The official package can't take part: some of these end its process."""
    session, values = sessions[ortgpu][kind], ortgpu.OrtValue
    binding, value = session.io_binding(), values.ortvalue_from_numpy(X.copy())
    calls = [
        lambda: session.run(a, b),
        lambda: session.run(None, {"x": a}, b),
        lambda: session.run(None, {"x": a}),
        lambda: session.run(None, {"x": [a, b]}),
        lambda: session.run(None, {"x": [value, a]}),
        lambda: session.run(None, {"x": X}, output_device=a),
        lambda: session.run_with_ort_values(None, {"x": a}),
        lambda: session.run_with_iobinding(a, b),
        lambda: binding.bind_cpu_input(a, b),
        lambda: binding.bind_cpu_input("x", a),
        lambda: binding.bind_ortvalue_input(a, value),
        lambda: binding.bind_ortvalue_output("y", a),
        lambda: binding.bind_output(a, b),
        lambda: binding.bind_output("y", "cpu", a),
        lambda: values.ortvalue_from_numpy(a).numpy(),
        lambda: values.ortvalue_from_numpy_with_onnx_type(a, b).numpy(),
        lambda: values.ortvalue_from_shape_and_type(a, b).numpy(),
        lambda: values.from_dlpack(a).numpy(),
        lambda: value.update_inplace(a),
        lambda: ortgpu.copy_tensors([value], a),
    ]
    attempt(data.draw(st.sampled_from(calls)))
    attempt(session.run_with_iobinding, binding)
    attempt(binding.copy_outputs_to_cpu)
    still_works(sessions)


@pytest.mark.parametrize("element", [*range(1, 8), *range(9, 14), *range(16, 27)])
def test_each_onnx_type_crosses_dlpack_both_ways(element):
    def seen(value):
        return value.data_type(), value.element_type(), value.shape(), value.tensor_size_in_bytes()

    ours, theirs = (
        each.OrtValue.ortvalue_from_shape_and_type([5], element) for each in (ortgpu, onnxruntime)
    )
    assert seen(ours) == seen(theirs)
    assert (
        seen(ortgpu.OrtValue.from_dlpack(theirs))
        == seen(onnxruntime.OrtValue.from_dlpack(ours))
        == seen(ours)
    )


def test_settings_that_a_model_carries(monkeypatch):
    monkeypatch.setenv("ORT_LOAD_CONFIG_FROM_MODEL", "1")
    model = onnx.load_from_string(models.double())
    helper.set_model_props(model, {"ort_config": '{"session_options": {"intra_op_num_threads": 2}}'})
    for package in (ortgpu, onnxruntime):
        assert (
            package.InferenceSession(model.SerializeToString()).get_session_options().intra_op_num_threads
            == 2
        )


@pytest.mark.parametrize("dtype", [object, "U3", "S3"])
def test_a_string_keeps_an_inner_nul(sessions, dtype):
    assert sessions[ortgpu]["string"].run(None, {"x": np.array(["a\0b"], dtype)})[0].tolist() == ["a\0b"]


def test_an_input_that_is_an_output_comes_back():
    x = tensor("x", FLOAT, [3, 2])
    agree(lambda package: package.InferenceSession(models.model([], [x], [x])).run(None, {"x": X.tolist()}))
