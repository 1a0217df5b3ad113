"""Large arrays go through pinned memory, and stay ordinary arrays. CI runs this on the simulated GPU."""

import gc
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import helper

import ortgpu
from ortgpu._base.state import state
from ortgpu.capi.onnxruntime_pybind11_state import InvalidArgument
from support import models, workloads
from support.environments import run_python
from support.models import FLOAT, node, tensor
from support.simulated_gpu import simple
from support.simulated_gpu.simple import MIB, check, expected, numbers, of_megabytes, on_cuda

each_mode = pytest.mark.parametrize("cuda_graph", [False, True, "auto"])


def test_seeded_sizes_types_and_layouts_give_the_official_packages_bits():
    code = """
        import onnxruntime
        from support import workloads
        print(*workloads.seeded_copies(onnxruntime, ["CPUExecutionProvider"]))
    """
    assert list(workloads.seeded_copies(ortgpu, ["cuda"])) == run_python(sys.executable, code).stdout.split()


@each_mode
@pytest.mark.parametrize("megabytes", [0.25, 5])
def test_no_later_run_changes_an_output_and_it_outlives_its_session(cuda_graph, megabytes):
    session = on_cuda(cuda_graph=cuda_graph)
    inputs = [of_megabytes(megabytes) for _ in range(6)]
    outputs = []
    for x in inputs:
        # A view alone must keep the memory.
        outputs.append(session.run(None, {"x": x})[0][1:])
        session.run(None, {"x": -x})
    del session
    gc.collect()
    for x, y in zip(inputs, outputs, strict=True):
        y += 1
        assert type(y) is np.ndarray
        assert_array_equal(pickle.loads(pickle.dumps(y)), expected(x)[1:] + 1)


@each_mode
def test_outputs_that_grow_and_shrink(cuda_graph):
    sizes = [2, 1100, 1100, 1100, 3, 3, 1500, 1100]
    feeds = [{"x": numbers(size, 1), "z": numbers(1, size)} for size in sizes]
    simple.check_against_cpu(simple.outer_product(), feeds, cuda_graph=cuda_graph)


@each_mode
def test_outputs_that_are_inputs_weights_or_shapes(cuda_graph):
    inputs = [tensor(name, FLOAT, ["n"]) for name in ("x", "unused", "through")]
    outputs = [helper.make_empty_tensor_value_info(name) for name in ("y", "x", "through", "w", "shape")]
    nodes = [node("Neg", ["x"], ["y"]), node("Shape", ["x"], ["shape"])]
    model = models.model(nodes, inputs, outputs, {"w": numbers(3)})
    feeds = [{"x": of_megabytes(4), "unused": numbers(2), "through": numbers(2)} for _ in range(4)]
    simple.check_against_cpu(model, feeds, cuda_graph=cuda_graph)


@each_mode
def test_threads_share_the_pools(cuda_graph):
    session = on_cuda(cuda_graph=cuda_graph)
    inputs = [of_megabytes(size) for size in [4, 5, 9, 0.001] * 6]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(lambda x: session.run(["y"], {"x": x})[0], inputs), strict=True):
            assert_array_equal(y, expected(x))


@each_mode
def test_a_wrong_large_input_raises_what_a_small_one_does(cuda_graph):
    session = on_cuda(models.double(), cuda_graph=cuda_graph)

    def errors(rows):
        x = numbers(rows, 2)
        for names, feed in [(None, x.astype("d")), (None, x.reshape(2, rows)), (["z"], x)] * 3:
            with pytest.raises(InvalidArgument) as raised:
                session.run(names, {"x": feed})
            yield str(raised.value).replace(f"Got: {rows}", "")

    assert list(errors(MIB)) == list(errors(3))
    assert session.run(["y", "y"], {"x": np.ones((MIB, 2), "f")})[1].min() == 2


@each_mode
def test_runs_that_do_not_wait_and_large_ones_beside_them(monkeypatch, cuda_graph):
    monkeypatch.setattr(state, "runs_may_outlast_calls", False)
    session, options = on_cuda(cuda_graph=cuda_graph), ortgpu.RunOptions()
    check(session, 2, times=3)
    options.add_run_config_entry("disable_synchronize_execution_providers", "1")
    for size in range(2 * MIB, 2 * MIB + 10):
        x = numbers(size)
        value = ortgpu.OrtValue.ortvalue_from_numpy(x, "cuda", 0)
        [y] = session.run(None, {"x": value}, options, output_device="cuda")
        check(session, 2 * MIB)
        assert_array_equal(y.numpy(), expected(x))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_has_its_own_copy_of_an_output():
    session, x = on_cuda(), of_megabytes(5)
    [y] = session.run(None, {"x": x})
    if not (child := os.fork()):
        is_right = np.array_equal(y, expected(x))
        y[:] = -1
        os._exit(not is_right)
    assert os.waitpid(child, 0)[1] == 0
    assert_array_equal(y, expected(x))
    del y
    check(session, x.size, times=2)


def test_values_on_the_device_take_and_give_large_arrays():
    x = of_megabytes(37.5)
    value = ortgpu.OrtValue.ortvalue_from_numpy(x, "cuda", 0)
    assert_array_equal(value.numpy(), x)
    value.update_inplace(-x)
    assert_array_equal(on_cuda().run(None, {"x": value})[0], expected(-x))
