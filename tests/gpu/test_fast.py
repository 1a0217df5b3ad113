"""`ortgpu run --fast` and graphs, with real kernels and beside torch."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ortgpu
from support import models, workloads


@pytest.mark.parametrize("share", workloads.SHARES)
def test_onnxs_operator_cases_give_the_same_bits_under_fast(share):
    def outcomes(flags):
        workload = f"repeated-operators:{share}"
        command = [sys.executable, "-m", "ortgpu", "run", *flags, "-m", "support.workloads", workload]
        return json.loads(subprocess.check_output(command))[workload]

    with ThreadPoolExecutor() as pool:
        plain, fast = pool.map(outcomes, [[], ["--fast"]])
    ran = [name for name, each in fast.items() if isinstance(each, list)]
    captured = [name for name in ran if fast[name].pop() == workloads.digest(True)]
    for outcome in plain.values():
        if isinstance(outcome, list):
            outcome.pop()
    print(f"{len(ran)} of {len(fast)} cases ran, {len(captured)} of them as graphs")
    assert [(name, fast[name], plain[name]) for name in plain if fast[name] != plain[name]] == []
    assert len(ran) > 250 and len(captured) > 125


@pytest.mark.parametrize("cuda_graph", [True, "auto"])
def test_convolutions_of_several_shapes_take_turns(cuda_graph):
    graph, plain = (
        ortgpu.InferenceSession(models.convnet(), providers=workloads.CUDA, cuda_graph=each)
        for each in (cuda_graph, False)
    )
    random = np.random.default_rng(0)
    for size in random.choice([8, 16, 24, 64], 60):
        feed = {"x": random.random((1, 16, size, size), "f")}
        np.testing.assert_array_equal(graph.run(None, feed)[0], plain.run(None, feed)[0])
    assert graph._ortgpu_graphs._captured


def test_ten_thousand_runs_on_eight_threads_beside_a_thread_that_keeps_torch_busy():
    torch = pytest.importorskip("torch")
    feeds = [models.minilm_feed(1, 8 + seed % 6, seed) for seed in range(30)]
    plain = ortgpu.InferenceSession(models.minilm(), providers=["cuda"])
    right = [plain.run(None, feed)[0] for feed in feeds]
    modes = [True, True, "auto", "auto"]
    sessions = [ortgpu.InferenceSession(models.minilm(), None, ["cuda"], cuda_graph=each) for each in modes]
    finished = threading.Event()

    def keep_torch_busy():
        while not finished.is_set():
            assert torch.ones(1 << 22, device="cuda").sum().item() == 1 << 22
            torch.cuda.empty_cache()

    def work(index):
        for step in range(1250):
            output = sessions[(index + step) % 4].run(None, feeds[step % 30])[0]
            np.testing.assert_array_equal(output, right[step % 30])

    with ThreadPoolExecutor(9) as pool:
        busy = pool.submit(keep_torch_busy)
        try:
            list(pool.map(work, range(8)))
        finally:
            finished.set()
        busy.result()
    assert all(session._ortgpu_graphs._captured for session in sessions)
