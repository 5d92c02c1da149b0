"""Detects the CPU's x86-64 level, and lists the environment variables that limit libraries to a lower one."""

from __future__ import annotations

import re

from . import machine

_FLAGS = {
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    "x86-64-v3": {"avx2", "fma", "bmi2"},
    "x86-64-v2": {"sse4_2", "popcnt"},
}
# numpy renamed its features in 2.4, and passes over the names that it does not know.
_NUMPY_V4 = (
    "X86_V4 AVX512F AVX512CD AVX512_KNL AVX512_KNM AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR"
)
_GLIBC_V4 = "glibc.cpu.hwcaps=-AVX512F,-AVX512CD,-AVX512BW,-AVX512DQ,-AVX512VL"
VARIABLES = {
    "x86-64-v3": {
        "NPY_DISABLE_CPU_FEATURES": _NUMPY_V4,
        "OPENBLAS_CORETYPE": "Haswell",
        "GLIBC_TUNABLES": _GLIBC_V4,
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "ATEN_CPU_CAPABILITY": "avx2",
    },
    "x86-64-v2": {
        "NPY_DISABLE_CPU_FEATURES": f"X86_V3 AVX F16C FMA3 AVX2 {_NUMPY_V4}",
        "OPENBLAS_CORETYPE": "Nehalem",
        "GLIBC_TUNABLES": f"{_GLIBC_V4},-AVX,-AVX2,-FMA,-FMA4",
        "MKL_ENABLE_INSTRUCTIONS": "SSE4_2",
        "ONEDNN_MAX_CPU_ISA": "SSE41",
        "ATEN_CPU_CAPABILITY": "default",
    },
}


def native_level() -> str | None:
    """This CPU's instruction set level, such as `x86-64-v3`, or None if it is unknown. Only Linux reports it."""
    listed = re.search(r"^flags\s*:(.+)", machine.read_text("/proc/cpuinfo"), re.MULTILINE)
    flags = set(listed[1].split()) if listed and machine.arch() == "x86_64" else set()
    return next((level for level, needed in _FLAGS.items() if needed <= flags), None)
