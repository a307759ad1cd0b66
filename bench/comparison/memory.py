"""The peak memory of a VQ-VAE2 training step: the process's on a CPU, the device's on a GPU."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from comparison.processes import Finished, run_ours, run_twin
from comparison.setting import Setting
from comparison.steps import step_arguments
from comparison.table import Row, Trial, contest

HOST_ALLOCATORS = {
    "default allocator": {},
    "large blocks freed at once": {"MALLOC_MMAP_THRESHOLD_": str(128 << 10)},
}
GPU_ALLOCATORS = {
    "default allocator": {},
    "expandable segments": {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"},
}


def peak_device_bytes(device: str, run: Callable[[], Finished]) -> int:
    """How far the GPU's free memory falls meanwhile. Both sides hold on to what they allocate."""
    import torch  # Not at the top: a child's peak on the host starts from its parent's.

    free = [torch.cuda.mem_get_info(device)[0]]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        while not running.done():
            free.append(torch.cuda.mem_get_info(device)[0])
            time.sleep(0.005)
        running.result()
    return free[0] - min(free)


def compare_memory(setting: Setting) -> Row:
    # On a GPU, long enough to be seen.
    arguments = step_arguments("vqvae", replace(setting, seconds=0.5 if setting.on_gpu else 1e-3))

    def peak_mib(run: Callable[[], Finished]) -> float:
        peak = peak_device_bytes(setting.device, run) if setting.on_gpu else run().peak_host_bytes
        return peak / 2**20

    def twin(allocator: dict[str, str]) -> float:
        return peak_mib(
            partial(run_twin, setting, "speed", *arguments, "--lean", allocator=allocator)
        )

    allocators = GPU_ALLOCATORS if setting.on_gpu else HOST_ALLOCATORS
    baselines: dict[str, Trial] = {
        f"PyTorch eager, {name}": partial(twin, allocator) for name, allocator in allocators.items()
    }
    ours = partial(peak_mib, partial(run_ours, setting, "bench_step", *arguments))
    return contest(f"Peak memory of a step at batch {setting.batch}", "MiB", 1, ours, baselines)
