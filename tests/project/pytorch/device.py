"""Runs under `workbench env --torch --arch gfx942`. PyTorch's CPU is the reference."""

import copy
import io

import pytest
import torch
from torch import nn
from torch.nn import functional


def test_properties_are_the_targets():
    properties = torch.cuda.get_device_properties(0)
    assert (properties.gcnArchName, properties.warp_size) == ("gfx942", 64)
    assert torch.version.hip and not torch.version.cuda
    assert "simulated" in torch.cuda.get_device_name()


def test_training():
    layers = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Flatten(), nn.Linear(8, 3)
    host = nn.Sequential(*layers)
    device = copy.deepcopy(copy.deepcopy(host).cuda())
    x, y = torch.randn(5, 1, 4, 4), torch.tensor([0, 1, 2, 1, 0])
    for model, place in ((host, "cpu"), (device, "cuda")):
        for _ in range(3):
            model.zero_grad()
            functional.cross_entropy(model(x.to(place)), y.to(place)).backward()
            for weights in model.parameters():
                weights.data -= 0.1 * weights.grad
    assert all(value.is_cuda for value in device.state_dict().values())
    torch.testing.assert_close(device.state_dict(), host.state_dict(), check_device=False)


@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU])
def test_recurrent_layers_and_the_loss_of_ctc(layer):
    host, x, found = layer(3, 4), torch.randn(5, 1, 3), []
    for model, place in ((host, "cpu"), (nn.DataParallel(copy.deepcopy(host).cuda()), "cuda")):
        scores, labels = model(x.to(place))[0].log_softmax(2), torch.tensor([[1, 2]], device=place)
        loss = functional.ctc_loss(scores, labels, [5], [2])
        found.append([loss, *torch.autograd.grad(loss, list(model.parameters()))])
    torch.testing.assert_close(*found, check_device=False)


def test_views_and_indices():
    def change(x):
        x[x > 5] = 0
        x[torch.tensor([0, 1]), 1] = 7
        x.t()[::2] += 1
        return torch.cat([x.resize_(5, 4)[:3].cumsum(0), x[:3].sort().values]).unique()

    x = torch.arange(12.0).view(3, 4)
    assert change(x.cuda()).tolist() == change(x.clone()).tolist()


def test_devices_do_not_mix():
    with pytest.raises(RuntimeError, match="same device"):
        torch.ones(2).cuda() + torch.ones(2)
    with pytest.raises(RuntimeError, match="ordinal"):
        torch.ones(2, device="cuda:1")


def test_streams_and_events():
    stream, x = torch.cuda.Stream(), torch.ones(4, device="cuda")
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        assert torch.cuda.current_stream() == stream != torch.cuda.default_stream()
        start.record()
        y = x * 2
        end.record()
    end.synchronize()
    assert start.elapsed_time(end) >= 0
    assert y.tolist() == [2] * 4


def test_a_missing_wait_is_an_error_and_the_device_goes_on():
    x = torch.ones(4, device="cuda")
    for stream in (torch.cuda.Stream(), torch.cuda.Stream()):  # The same fault is an error again.
        torch.cuda.synchronize()
        x.fill_(1)
        with pytest.raises(RuntimeError, match="stream-race"), torch.cuda.stream(stream):
            x.add_(1)
    assert torch.ones(1, device="cuda").item() == 1


def test_seeds():
    torch.manual_seed(1)
    first, second = torch.rand(2, device="cuda"), torch.rand(2, device="cuda")
    generator = torch.Generator("cuda").manual_seed(1)
    assert torch.equal(torch.rand(2, device="cuda", generator=generator), first)
    assert not torch.equal(first, second)


def test_memory():
    before = torch.cuda.memory_allocated()
    x = torch.arange(1024, dtype=torch.int32).pin_memory().cuda(non_blocking=True)
    assert torch.cuda.memory_allocated() == before + 4096
    torch.save(x, file := io.BytesIO())
    assert torch.equal(torch.load(io.BytesIO(file.getvalue())), x)


def test_autocast():
    x = torch.randn(4, 4, device="cuda")
    with torch.autocast("cuda"):
        product = x @ x
        assert (product.dtype, product.softmax(0).dtype) == (torch.half, torch.float)


def test_old_tensor_types():
    made = torch.cuda.FloatTensor(2, 3), torch.ones(2).type(torch.cuda.FloatTensor)
    assert all(isinstance(x, torch.cuda.FloatTensor) for x in (*made, made[0].new(2)))
    assert torch.cuda.IntTensor([4, 5]).tolist() == [4, 5]


def test_the_profiler_times_the_host(capfd):
    x = torch.ones(2, 2, device="cuda")
    with torch.autograd.profiler.profile(use_cuda=True) as old:
        x @ x
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as new:
        x @ x
    for profile in (old, new):
        assert "aten::mm" in profile.key_averages().table(sort_by="cuda_time_total")
    assert "Failed to record" not in capfd.readouterr().err
