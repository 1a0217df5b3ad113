import numpy as np
import onnxruntime
import pytest

import ortgpu
from support import models
from support.models import FLOAT, node, tensor

WEIGHTS = {
    "a": np.arange(6, dtype=np.float32).reshape(2, 3),
    "größe": np.arange(3, dtype=np.int8),
    "one": np.array([2.5]),
    "empty": np.zeros((0, 4), np.float16),
}


def export(ort, path, weights):
    adapter = ort.AdapterFormat()
    adapter.set_adapter_version(3)
    adapter.set_model_version(-4)
    adapter.set_parameters({name: ort.OrtValue.ortvalue_from_numpy(each) for name, each in weights.items()})
    adapter.export_adapter(str(path))
    return str(path)


@pytest.mark.parametrize("weights", [WEIGHTS, {}])
@pytest.mark.parametrize(
    ("writer", "reader"), [(ortgpu, onnxruntime), (onnxruntime, ortgpu), (ortgpu, ortgpu)]
)
def test_files_pass_between_the_packages(writer, reader, weights, tmp_path):
    adapter = reader.AdapterFormat.read_adapter(export(writer, tmp_path / "a.onnx_adapter", weights))
    versions = adapter.get_format_version(), adapter.get_adapter_version(), adapter.get_model_version()
    assert versions == (1, 3, -4)
    assert adapter.get_parameters().keys() == weights.keys()
    for name, value in adapter.get_parameters().items():
        np.testing.assert_array_equal(value.numpy(), weights[name], strict=True)


@pytest.mark.parametrize("ort", [ortgpu, onnxruntime])
def test_a_session_runs_our_file(ort, tmp_path):
    x = np.ones((2, 3), np.float32)
    inputs, outputs = [tensor(name, FLOAT, [2, 3]) for name in "xa"], [tensor("y", FLOAT, [2, 3])]
    session = ort.InferenceSession(
        models.model([node("Add", ["x", "a"], ["y"])], inputs, outputs, {"a": 0 * x})
    )
    adapter, options = ort.LoraAdapter(), ort.RunOptions()
    adapter.Load(export(ortgpu, tmp_path / "a.onnx_adapter", {"a": WEIGHTS["a"]}))
    options.add_active_adapter(adapter)
    np.testing.assert_array_equal(session.run(None, {"x": x}, options)[0], x + WEIGHTS["a"])
    np.testing.assert_array_equal(session.run(None, {"x": x})[0], x)


def test_a_damaged_file_is_refused_or_read_within_its_bounds(tmp_path):
    path = tmp_path / "a.onnx_adapter"
    export(ortgpu, path, WEIGHTS)
    good, refused = path.read_bytes(), 0
    for index in range(len(good)):
        path.write_bytes(good[:index])
        with pytest.raises(RuntimeError):
            ortgpu.AdapterFormat.read_adapter(path)
        path.write_bytes(good[:index] + b"\xff" + good[index + 1 :])
        try:
            values = ortgpu.AdapterFormat.read_adapter(path).get_parameters().values()
        except RuntimeError:
            refused += 1
        else:
            assert sum(each.tensor_size_in_bytes() for each in values) < len(good)
    assert refused


@pytest.mark.parametrize("ort", [ortgpu, onnxruntime])
def test_a_missing_file_is_refused(ort, tmp_path):
    with pytest.raises(RuntimeError):
        ort.AdapterFormat.read_adapter(str(tmp_path / "missing"))
