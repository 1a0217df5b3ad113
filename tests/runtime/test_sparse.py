import gc

import numpy as np
import onnxruntime
import pytest
from onnx import helper

import ortgpu
from support import models
from support.models import FLOAT, node, tensor

VALUES = np.array([1, 2, 3], np.float32)
LAYOUTS = {
    "flat": ("coo", [1, 3, 8]),
    "pairs": ("coo", [[0, 1], [1, 0], [2, 2]]),
    "rows": ("csr", [1, 0, 2], [0, 1, 2, 3]),
}
DENSE = np.array([[0, 1, 0], [2, 0, 0], [0, 0, 3]], np.float32)


def make(ort, values, kind, *indices, shape=(3, 3)):
    factory = getattr(ort.SparseTensor, f"sparse_{kind}_from_numpy")
    return factory(
        list(shape), values, *(np.array(each, np.int64) for each in indices), ort.OrtDevice.make("cpu", 0)
    )


def facts(sparse):
    if sparse.format().name == "ORT_SPARSE_COO":
        indices = [sparse.as_coo_view().indices()]
    else:
        indices = [sparse.as_csrc_view().inner(), sparse.as_csrc_view().outer()]
    arrays = [(each.dtype, each.tolist(), each.flags.writeable) for each in (sparse.values(), *indices)]
    return arrays, str(sparse.format()), sparse.dense_shape(), sparse.data_type(), sparse.device_name()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("values", [VALUES, VALUES.astype(np.int8), np.array(["a", "", "çé"])])
def test_a_tensor_reads_back_as_the_official_one(layout, values):
    assert facts(make(ortgpu, values, *LAYOUTS[layout])) == facts(make(onnxruntime, values, *LAYOUTS[layout]))


@pytest.mark.parametrize("layout", [("coo", []), ("csr", [], [])])
@pytest.mark.parametrize("values", [VALUES[:0], np.array([], str)])
def test_a_tensor_of_zeros(layout, values):
    sparse = make(ortgpu, values, *layout)
    assert [items for _, items, _ in facts(sparse)[0]] == [[]] * len(layout)


@pytest.mark.parametrize("layout", ["pairs", "rows"])
def test_a_model_takes_one(layout):
    model = models.model(
        [node("SparseToDenseMatMul", ["a", "b"], ["y"], domain="com.microsoft")],
        [helper.make_sparse_tensor_value_info("a", FLOAT, [3, 3]), tensor("b", FLOAT, [3, 3])],
        [tensor("y", FLOAT, [3, 3])],
        domains=[("com.microsoft", 1)],
    )
    value = ortgpu.OrtValue.ort_value_from_sparse_tensor(make(ortgpu, VALUES, *LAYOUTS[layout]))
    assert value.is_sparse_tensor() and value.shape() == [3, 3]
    (result,) = ortgpu.InferenceSession(model).run(None, {"a": value, "b": DENSE})
    np.testing.assert_array_equal(result, DENSE @ DENSE)


def test_blocks():
    values, indices = np.arange(8, dtype=np.float32).reshape(2, 2, 2), np.array([[0, 1], [0, 1]], np.int32)
    sparse = ortgpu.SparseTensor.blocksparse_from_numpy(
        [4, 4], values, indices, ortgpu.OrtDevice.make("cpu", 0)
    )
    assert sparse.format() == ortgpu.OrtSparseFormat.ORT_SPARSE_BLOCK_SPARSE
    np.testing.assert_array_equal(sparse.values(), values)
    np.testing.assert_array_equal(sparse.as_blocksparse_view().indices(), indices, strict=True)


def test_arrays_outlive_their_tensor():
    sparse = make(ortgpu, VALUES.copy(), *LAYOUTS["flat"])
    values, indices = sparse.values(), sparse.as_coo_view().indices()
    del sparse
    gc.collect()
    assert (values.tolist(), indices.tolist()) == ([1, 2, 3], [1, 3, 8])


@pytest.mark.parametrize(
    "layout",
    [
        ("coo", [1, 3]),
        ("coo", [1, 3, 9]),
        ("coo", [-1, 3, 8]),
        ("coo", [[0, 1], [1, 0], [2, 3]]),
        ("csr", [1, 0, 3], [0, 1, 2, 3]),
        ("csr", [1, 0, 2], [0, 1, 3]),
        ("csr", [1, 0, 2], [0, 9, 2, 3]),
        ("csr", [1, 0, 2], []),
    ],
)
def test_bad_indices_are_refused(layout):
    with pytest.raises(RuntimeError):
        make(ortgpu, VALUES, *layout)


@pytest.mark.parametrize("ort", [ortgpu, onnxruntime])
@pytest.mark.parametrize("view", ["as_csrc_view", "as_blocksparse_view"])
def test_a_view_of_another_format_is_refused(ort, view):
    with pytest.raises(RuntimeError):
        getattr(make(ort, VALUES, *LAYOUTS["flat"]), view)()
