"""NVIDIA's own matrix multiply, to compare with. It comes through CuPy, which is optional."""

from typing import Any


def cublas_matmul(a: Any, b: Any, out: Any) -> None:
    """Queue `out = a @ b` on the default stream, for float32 device arrays, with TF32 off."""
    import cupy
    import cupy.cublas
    from cupy.cuda import cublas

    handle = cupy.cuda.device.get_cublas_handle()
    cublas.setMathMode(handle, cublas.CUBLAS_DEFAULT_MATH)
    cupy.cublas.gemm("N", "N", cupy.asarray(a), cupy.asarray(b), cupy.asarray(out))
