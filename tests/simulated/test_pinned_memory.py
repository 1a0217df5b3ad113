"""What goes through pinned memory, its bound, and running out of memory."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ortgpu
from support.simulated_gpu import simple
from support.simulated_gpu.simple import MIB, check, expected, numbers, of_megabytes, on_cuda


@pytest.mark.parametrize("cuda_graph", [False, True, "auto"])
def test_large_arrays_never_take_the_drivers_slow_copy_and_pin_memory_once(gpu, cuda_graph):
    session = on_cuda(cuda_graph=cuda_graph)
    check(session, 2 * MIB, times=3)
    gpu.pageable_bytes_copied, pinned = 0, gpu.pinned_bytes
    check(session, 2 * MIB, times=3)
    assert (gpu.pageable_bytes_copied, gpu.pinned_bytes) == (0, pinned)


def test_a_large_output_is_expected_after_the_first_and_no_more_after_a_small_one(gpu):
    session = on_cuda(simple.outer_product())

    def slow_megabytes(size):
        gpu.pageable_bytes_copied = 0
        session.run(None, {"x": numbers(size, 1), "z": numbers(1, size)})
        return gpu.pageable_bytes_copied // MIB

    assert [slow_megabytes(size) for size in (1024, 1024, 1024, 2, 1024)] == [4, 0, 0, 0, 4]


def test_small_arrays_pin_nothing(gpu):
    session, pinned = on_cuda(), gpu.pinned_bytes
    check(session, MIB - 1, times=2)
    assert gpu.pinned_bytes == pinned


def test_a_graphs_medium_outputs_are_pinned_until_a_program_has_kept_16_mib(gpu):
    session, pinned = on_cuda(cuda_graph=True), gpu.pinned_bytes
    inputs = [of_megabytes(0.5) for _ in range(40)]
    outputs = [session.run(None, {"x": x})[0] for x in inputs]
    assert gpu.pinned_bytes - pinned == 16 * MIB
    for x, y in zip(inputs, outputs, strict=True):
        assert_array_equal(y, expected(x))


@pytest.mark.parametrize("megabytes", [0, 32])
def test_outputs_that_are_kept_stay_within_the_bound(gpu, monkeypatch, megabytes):
    monkeypatch.setenv("ORTGPU_PINNED_MB", str(megabytes))
    session, pinned = on_cuda(), gpu.pinned_bytes
    inputs = [of_megabytes(size) for size in [4, 8] * 6]
    outputs = [session.run(None, {"x": x})[0] for x in inputs]
    assert megabytes // 2 * MIB <= gpu.pinned_bytes - pinned <= megabytes * MIB
    for x, y in zip(inputs, outputs, strict=True):
        assert_array_equal(y, expected(x))


def test_blocks_of_one_size_make_room_for_another(gpu, monkeypatch):
    monkeypatch.setenv("ORTGPU_PINNED_MB", "32")
    session, pinned = on_cuda(), gpu.pinned_bytes
    assert len([session.run(None, {"x": of_megabytes(4)}) for _ in range(6)]) == 6
    gpu.pageable_bytes_copied = 0
    check(session, 2 * MIB)
    assert gpu.pageable_bytes_copied == 0 and gpu.pinned_bytes - pinned <= 32 * MIB


def test_a_bound_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("ORTGPU_PINNED_MB", "1GB")
    with pytest.raises(ValueError, match="ORTGPU_PINNED_MB is '1gb'"):
        on_cuda()


@pytest.mark.parametrize("cuda_graph", [False, True, "auto"])
def test_with_no_pinned_memory_to_be_had_the_result_is_right(gpu, cuda_graph):
    session = on_cuda(cuda_graph=cuda_graph)
    gpu.pinned_limit = 0
    check(session, 3 * MIB, times=3)


@pytest.mark.parametrize("cuda_graph", [False, True, "auto"])
def test_with_no_device_memory_a_run_raises_and_a_later_one_works(gpu, cuda_graph):
    session, limit = on_cuda(cuda_graph=cuda_graph), gpu.device_limit
    gpu.device_limit = 0
    with pytest.raises(Exception, match=r"(?i)allocate|out of memory"):
        check(session, 2 * MIB)
    gpu.device_limit = limit
    check(session, 2 * MIB, times=3)


def test_inputs_count_towards_the_sessions_own_limit():
    session = ortgpu.InferenceSession(simple.chain(), providers=[("cuda", {"gpu_mem_limit": 8 * MIB})])
    with pytest.raises(Exception, match="Available memory"):
        session.run(None, {"x": np.zeros(3 * MIB, "f")})
