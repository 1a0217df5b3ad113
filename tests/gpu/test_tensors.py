"""Tensors that stay on the GPU, shared with torch."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import helper, parser

import ortgpu
from support import models
from support.environments import run_python

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def double():
    return ortgpu.InferenceSession(models.double(), providers=["cuda"])


@pytest.mark.parametrize("cuda_graph", [False, True])
@pytest.mark.parametrize("own_stream", [False, True])
def test_an_input_that_torch_is_still_writing(cuda_graph, own_stream):
    session = ortgpu.InferenceSession(models.double(), providers=["cuda"], cuda_graph=cuda_graph)
    x = torch.zeros(1000, 2, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream() if own_stream else torch.cuda.default_stream()):
        for value in range(1, 5):
            torch.cuda._sleep(200_000_000)
            x.fill_(value)
            assert (session.run(None, {"x": x})[0] == 2 * value).all()


def test_outputs_stay_on_the_device_and_feed_the_next_run(double):
    x = torch.ones(3, 2, device="cuda")
    assert ortgpu.OrtValue.from_dlpack(x).data_ptr() == x.data_ptr()
    for _ in range(3):
        [x] = double.run(None, {"x": x}, output_device="cuda")
    assert x.device_name() == "cuda" and torch.from_dlpack(x).data_ptr() == x.data_ptr()
    assert x.numpy().tolist() == [[8, 8]] * 3


def test_an_output_is_not_reused_while_torch_still_reads_it(double):
    y = torch.from_dlpack(double.run(None, {"x": np.ones((1000, 2), "f")}, output_device="cuda")[0])
    torch.cuda._sleep(200_000_000)
    total = y.sum()
    del y
    double.run(None, {"x": np.zeros((1000, 2), "f")}, output_device="cuda")
    assert total.item() == 4000


@pytest.mark.parametrize("dtype", ["bool", "float16", "int64"])
@pytest.mark.parametrize("shape", [(2, 3), (0, 3), ()])
def test_dlpack_both_ways_with_the_owners_deleted(dtype, shape):
    expected = np.ones(shape, dtype)
    model = models.unary(element=helper.np_dtype_to_tensor_dtype(expected.dtype))
    session = ortgpu.InferenceSession(model, providers=["cuda"])
    x = ortgpu.OrtValue.from_dlpack(torch.tensor(expected, device="cuda"))
    decoy = torch.zeros(shape, dtype=getattr(torch, dtype), device="cuda")
    y = torch.from_dlpack(session.run(None, {"x": x}, output_device="cuda")[0])
    del session, x, decoy
    gc.collect()
    np.testing.assert_array_equal(y.cpu().numpy(), expected, strict=True)


def test_a_strided_tensor_is_refused(double):
    with pytest.raises(BufferError, match="contiguous"):
        double.run(None, {"x": torch.ones(2, 3, device="cuda").T})


def test_cupy(double):
    cupy = pytest.importorskip("cupy")
    [y] = double.run(None, {"x": cupy.ones((1, 2), "f")}, output_device="cuda")
    assert cupy.from_dlpack(y).tolist() == [[2, 2]]


def test_the_official_way_with_iobinding(double):
    x = ortgpu.OrtValue.ortvalue_from_numpy(np.ones((1, 2), "f"), "cuda", 0)
    y = torch.empty(1, 2, device="cuda")
    binding = double.io_binding()
    binding.bind_ortvalue_input("x", x)
    binding.bind_output("y", "cuda", 0, np.float32, [1, 2], y.data_ptr())
    x.update_inplace(np.full((1, 2), 3, "f"))
    double.run_with_iobinding(binding)
    assert y.tolist() == binding.copy_outputs_to_cpu()[0].tolist() == [[6, 6]]


def test_exit_with_everything_alive_and_a_thread_running():
    code = """
        import threading, time, numpy, ortgpu, torch
        from support import models
        feed = {"x": numpy.ones((1, 2), "f")}
        model = models.double()
        plain, graph = (ortgpu.InferenceSession(model, None, ["cuda"], cuda_graph=n) for n in (0, 1))
        kept = [torch.from_dlpack(each.run(None, feed, output_device="cuda")[0]) for each in (plain, graph)]
        def spin():
            while True:
                plain.run(None, feed)
        threading.Thread(target=spin, daemon=True).start()
        time.sleep(0.2)
    """
    assert run_python(sys.executable, code).stderr == ""


@pytest.mark.parametrize("size", [(8 << 20) - 1, 8 << 20, (33 << 20) + 7])
def test_large_tensors_come_back_whole_on_several_threads_at_once(size):
    arrays = [np.random.default_rng(seed).integers(0, 256, size, "u1") for seed in range(3)]
    values = [ortgpu.OrtValue.ortvalue_from_numpy(array, "cuda", 0) for array in arrays]
    with ThreadPoolExecutor(3) as pool:
        for array, copy in zip(arrays, pool.map(ortgpu.OrtValue.numpy, values), strict=True):
            np.testing.assert_array_equal(copy, array)


@pytest.mark.parametrize("through_torch", [False, True])
def test_an_output_fed_back_keeps_no_earlier_state_on_the_gpu(through_torch):
    text = """<ir_version: 9, opset_import: ["" : 18]>
        g (float[n] x, float[1] d) => (float[n] y, seq(float[1]) q)
        { y = Add(x, d) q = SequenceConstruct(d) }"""
    session = ortgpu.InferenceSession(parser.parse_model(text).SerializeToString(), providers=["cuda"])
    x = np.zeros(1 << 20, "f")
    addresses = set()
    for _ in range(500):
        [x] = session.run(["y"], {"x": x, "d": [1.0]}, output_device="cuda")
        addresses.add(x.data_ptr())
        if through_torch:
            x = torch.from_dlpack(x)
    assert len(addresses) < 32
    assert (torch.from_dlpack(x) == 500).all()
