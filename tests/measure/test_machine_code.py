import numpy as np
import pytest
from numba import cuda, float32

from course_utils import machine_code
from course_utils.lessons.lesson08.earlier import naive
from course_utils.measure import machine_code as module
from course_utils.measure import toolchain

MATRIX = np.zeros((4, 4), np.float32)


@cuda.jit(device=True)
def twice(x):
    return x + x


@cuda.jit
def hoarder(a):
    shared = cuda.shared.array(64, float32)
    own = cuda.local.array(100, float32)
    shared[cuda.threadIdx.x] = a[0, cuda.threadIdx.x]
    cuda.syncthreads()
    for i in range(a.shape[0]):
        own[i] = twice(shared[i])
    a[1, cuda.threadIdx.x] = own[cuda.threadIdx.x]


@pytest.mark.compiler
def test_any_kernel_compiles_with_no_gpu_and_pips_disassembler(own_folder):
    code = machine_code(hoarder, MATRIX)
    assert (code.shared_bytes, code.local_bytes) == (256, 400) and code.registers > 0
    assert code.sass.count("LDS") and code.sass.count("STL") and not code.sass.count("BAR")
    assert "compiled here" in code.source and "site-packages" in toolchain.nvdisasm()


@pytest.mark.compiler
def test_the_compiler_here_agrees_with_the_recording(own_folder, monkeypatch):
    recorded = machine_code(naive, MATRIX, MATRIX, MATRIX)
    monkeypatch.setenv("COUNT_THE_LOADS_RECORDED", "0")
    live = machine_code(naive, MATRIX, MATRIX, MATRIX)
    assert "recorded" in recorded.source and "compiled here" in live.source
    for code in recorded, live:
        assert code.sass.count("LDG") == 2 * code.sass.count("FFMA") > 0


def test_with_no_compiler_a_lesson_is_recorded_and_anything_else_says_why_not(
    own_folder, monkeypatch
):
    monkeypatch.setenv("COUNT_THE_LOADS_RECORDED", "0")
    monkeypatch.setattr(module, "compiler_available", lambda: False)
    assert "fma.rn.f32" in repr(machine_code(naive, MATRIX, MATRIX, MATRIX).ptx)
    assert "needs the CUDA compiler" in repr(machine_code(hoarder, MATRIX).sass)


def test_the_hottest_loop_is_the_one_with_the_arithmetic():
    text = """
    .L_outer:
        LDG.E R1, [R2] ;
    .L_inner:
        FFMA R3, R1, R1, R3 ;
        @P0 BRA `(.L_inner) ;
        @P1 BRA `(.L_outer) ;
        EXIT ;
    """
    assert module.hottest_loop(text) == (["FFMA R3, R1, R1, R3", "@P0 BRA `(.L_inner)"], True)


@pytest.mark.compiler
def test_float16_is_linked_with_its_library():
    @cuda.jit
    def square(a):
        a[0] = a[0] * a[0]

    assert machine_code(square, np.zeros(1, np.float16)).sass.count("HMUL2", "HFMA2") >= 1
