"""The tests of this extension. Each but the first few goes wrong in a way of its own."""

import os
import time

import pytest
import torch
import triton
from operators import THREADS, ops


def test_warp_helpers():
    x = torch.randn(THREADS, device="cuda")
    of_warps, of_block = ops.sums(x)
    torch.testing.assert_close(of_warps, x.view(-1, 32).sum(1))
    torch.testing.assert_close(of_block, x.sum()[None])


def test_result_that_nobody_reads():
    ops.twice(torch.rand(8).cuda(), 8)


def test_blas():
    x = torch.randn(5, 5, device="cuda")
    torch.testing.assert_close(ops.square(x), x @ x)


def test_overlap():
    x = torch.ones(4, 6, device="cuda")
    assert not any(map(ops.overlaps, (x, x.t(), x[::2, 1::2], x[:1])))
    assert all(map(ops.overlaps, (x[0].expand(2, 6), x.unfold(1, 3, 1))))


def test_no_kernel_for_the_gpu():
    with pytest.raises(NotImplementedError, match="CUDA"):
        ops.only_cpu(torch.ones(1, device="cuda"))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus():
    ops.twice(torch.ones(1, device="cuda:1"), 1)


def test_overrun():
    ops.twice(torch.ones(8, device="cuda"), 9)


def test_empty_input():
    ops.twice(torch.empty(8, device="cuda"), 8).sum()


def test_wrong_stream():
    with torch.cuda.stream(torch.cuda.Stream()):
        ops.twice(torch.ones(8, device="cuda"), 8)


def test_device_pointer_on_host():
    ops.on_host(torch.ones(1, device="cuda"))


def test_crash():
    os.abort()


def test_hang():
    time.sleep(3600)


def test_compile():
    torch.compile(ops.twice)(torch.ones(1, device="cuda"), 1)


def test_triton():
    triton.jit(lambda: None)[(1,)]()


def test_cudnn():
    x = torch.ones(1, 1, 2, 2, device="cuda")
    torch.cudnn_convolution(x, x, [0, 0], [1, 1], [1, 1], 1, False, False, False)


def test_processes():
    torch.multiprocessing.spawn(print, nprocs=2)


def test_lacking_function():
    ops.sleep(1)
