"""What the Python of `torch.cuda` expects from a build with a GPU."""

import ctypes
import itertools
import json
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from . import callers, lacks, link

_CUDA = 1
"""PyTorch's number for the type of device."""


def set_version(version: Any) -> None:
    version.cuda, version.hip = link.described()["cuda"], link.described()["hip"]
    version.rocm = version.hip


def add_bindings(core: Any) -> None:
    """`core` is `torch._C`. Most of what it lacks for `cuda` it has for any accelerator."""

    def fields(stream: Any) -> tuple[int, int, int]:
        return stream.stream_id, 0, _CUDA

    def set_stream(**stream: int) -> None:
        core._accelerator_setStream(core.Stream(**stream))

    def exchange_device(index: int) -> int:
        return -1 if index < 0 else core._accelerator_setDeviceIndex(index) or 0

    def memory_info(_index: int) -> Any:
        return core._accelerator_getMemoryInfo(0)

    def unknown(name: str) -> Callable[..., Any]:
        if name.startswith("_cuda_") and name[len("_cuda_")].islower():
            return link.lacking(f"torch._C.{name}")
        raise AttributeError(f"module 'torch._C' has no attribute '{name}'")

    calls: dict[str, Callable[..., Any]] = {
        **dict.fromkeys(("init", "emptyCache", "sleep", "ipc_collect"), _nothing),
        **dict.fromkeys(("clearCublasWorkspaces", "set_sync_debug_mode"), _nothing),
        **dict.fromkeys(
            ("setMemoryFraction", "cudaCachingAllocator_set_allocator_settings"), _nothing
        ),
        **dict.fromkeys(("isInBadFork", "isCurrentStreamCapturing"), lambda: False),
        **dict.fromkeys(("getDevice", "get_sync_debug_mode"), lambda: 0),
        **dict.fromkeys(("setDevice", "exchangeDevice"), exchange_device),
        "maybeExchangeDevice": lambda index: exchange_device(index),  # Tracing tells them apart.
        "getDeviceCount": lambda: 1,
        "hasPrimaryContext": lambda _: True,
        "getAllocatorBackend": lambda: "native",
        "getArchFlags": lambda: link.described()["arch"],
        "getCompiledVersion": _compiled_version,
        "synchronize": lambda: core._accelerator_synchronizeDevice(0),
        "getCurrentStream": lambda _: fields(core._accelerator_getStream(0)),
        "getCurrentRawStream": lambda _: core._accelerator_getStream(0).stream_id,
        "getDefaultStream": lambda _: (0, 0, _CUDA),
        "getStreamFromExternal": lambda handle, _: (handle, 0, _CUDA),
        "setStream": set_stream,
        "memoryStats": core._accelerator_getDeviceStats,
        "resetPeakMemoryStats": core._accelerator_resetPeakStats,
        "resetAccumulatedMemoryStats": core._accelerator_resetAccumulatedStats,
    }
    vars(core).update({f"_cuda_{name}": call for name, call in calls.items()})
    vars(core).update(
        _has_cuda=True,
        _scatter=lambda tensor, devices, *_: [tensor.cuda(*devices)],  # For `nn.DataParallel`.
        _gather=lambda tensors, dim, _device: sys.modules["torch"].cat(tensors, dim),
        _CudaStreamBase=_stream_base(core),
        _CudaEventBase=_Event,
        _CudaDeviceProperties=SimpleNamespace,
        _CUDAGraph=type("_CUDAGraph", (), {"__new__": link.lacking("PyTorch's CUDA graphs")}),
        _graph_pool_handle=link.lacking("PyTorch's CUDA graphs"),
        _cudart=SimpleNamespace(
            cudaMemGetInfo=memory_info,
            cudaProfilerStart=lambda: 0,
            cudaProfilerStop=lambda: 0,
            cudaError=SimpleNamespace(success=0),
        ),
        _nvtx=SimpleNamespace(
            **dict.fromkeys(
                ("rangePushA", "rangePop", "rangeStartA", "rangeEnd", "markA"), _nothing
            )
        ),
        __getattr__=unknown,
    )


def finish(torch: Any) -> None:
    cuda = torch.cuda
    cuda._get_device_properties = _properties
    cuda._queued_calls.clear()  # They check the build's code against the device.
    cuda._lazy_init()
    link.library().simulated_give_default_generator()
    cuda.default_generators = (torch.Generator("cuda"),)
    _allow_storages(torch)
    _allow_tensor_types(torch)
    lacks.refuse_compiling(torch)
    torch._C._jit_override_can_fuse_on_gpu(False)  # TorchScript would write kernels for NVRTC.
    # One thread runs every operator, so they come in the same order on each side.
    torch.autograd.set_multithreading_enabled(False)
    if link.run_folder():
        torch.manual_seed(0)
        seeds = itertools.count(1)
        torch.seed = torch.random.seed = lambda: torch.manual_seed(next(seeds)).initial_seed()
        callers.name_callers_if_asked()


def _nothing(*_args: object) -> None:
    pass


def _compiled_version() -> int:
    """In the form of `CUDA_VERSION`, or of ROCm's."""
    hip = link.described()["hip"]
    major, minor = map(int, (hip or link.described()["cuda"]).split(".")[:2])
    return major * 100 + minor if hip else major * 1000 + minor * 10


def _properties(_index: int) -> SimpleNamespace:
    read = link.library().simulated_properties
    read.restype = ctypes.c_char_p
    return SimpleNamespace(**json.loads(read()))


def _stream_base(core: Any) -> type:
    def make(cls: type, priority: int = 0, stream_ptr: int | None = None, **fields: int) -> Any:
        if stream_ptr is not None:
            fields = {"stream_id": stream_ptr, "device_index": 0, "device_type": _CUDA}
        if fields:
            return core.Stream.__new__(cls, **fields)
        return core.Stream.__new__(cls, "cuda", priority=priority)

    members = {"__new__": make, "cuda_stream": property(lambda stream: stream.stream_id)}
    return type("_CudaStreamBase", (core.Stream,), members)


class _Event:
    """The event for any accelerator refuses a subclass as its argument, so this one holds it."""

    _held: Any

    def __new__(cls, *, enable_timing: bool, interprocess: bool, **_: bool) -> "_Event":
        if interprocess:
            link.unsupported(lacks.SEVERAL_PROCESSES)
        event = super().__new__(cls)
        event._held = sys.modules["torch"].Event("cuda", enable_timing=enable_timing)
        return event

    def record(self, stream: Any) -> None:
        self._held.record(stream)

    def wait(self, stream: Any) -> None:
        self._held.wait(stream)

    def query(self) -> Any:
        return self._held.query()

    def synchronize(self) -> None:
        self._held.synchronize()

    def elapsed_time(self, end: "_Event") -> Any:
        return self._held.elapsed_time(end._held)

    @property
    def cuda_event(self) -> Any:
        return self._held.event_id


def _allow_tensor_types(torch: Any) -> None:
    """Such as `torch.cuda.FloatTensor`, which older extensions call to make their outputs."""

    class TensorType(type):
        dtype: Any
        is_cuda = True

        def __call__(cls, *args: Any, **_device: Any) -> Any:
            if len(args) == 1 and isinstance(args[0], torch.Size):
                args = tuple(args[0])
            if all(isinstance(one, int) for one in args):
                return torch.empty(args or 0, dtype=cls.dtype, device="cuda")
            return torch.as_tensor(*args, dtype=cls.dtype, device="cuda")

        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, torch.Tensor) and value.is_cuda and value.dtype == cls.dtype

    for name, old in list(vars(torch.cuda).items()):
        if type(old) is type(torch.FloatTensor):
            setattr(torch.cuda, name, TensorType(f"torch.cuda.{name}", (), {"dtype": old.dtype}))
    plain = torch.set_default_tensor_type

    def set_default(kind: Any) -> None:
        if isinstance(kind, str) and kind.startswith("torch.cuda."):
            kind = getattr(torch.cuda, kind.removeprefix("torch.cuda."))
        is_cuda = isinstance(kind, TensorType)
        torch.set_default_device("cuda" if is_cuda else None)
        torch.set_default_dtype(kind.dtype) if is_cuda else plain(kind)

    torch.set_default_tensor_type = set_default


def _allow_storages(torch: Any) -> None:
    """The CPU build makes no storage by itself on the device. Copying and loading tensors do."""
    plain = torch._C.StorageBase.__new__

    def make(cls: type, *args: Any, device: Any = None, **options: Any) -> Any:
        if device is None or torch.device(device).type != "cuda":
            return plain(cls, *args, **options, **({} if device is None else {"device": device}))
        with torch._C._DisableTorchDispatch():
            content = args[0] if args else 0
            fill = torch.empty if isinstance(content, int) else torch.tensor
            return fill(content, dtype=torch.uint8, device=device).untyped_storage()

    torch.UntypedStorage.__new__ = make
    torch.UntypedStorage._share_cuda_ = link.lacking(lacks.SEVERAL_PROCESSES)
