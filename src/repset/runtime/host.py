"""The processor that kernels are compiled for."""

import numba
from llvmlite import binding


def has_avx512() -> bool:
    features = numba.config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return "+avx512f" in features
