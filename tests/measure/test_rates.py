"""The microbenchmarks do what their rates assume."""

import numpy as np
import pytest

from course_utils import ceilings, gpu, use_recording
from course_utils.measure import microbenchmarks as kernels
from course_utils.measure.machine_code import Code, hottest_loop
from course_utils.measure.toolchain import compile_kernel
from course_utils.predictor.targets import target


@pytest.mark.compiler
@pytest.mark.parametrize("cc", [(7, 5), (9, 0)])
@pytest.mark.parametrize(
    ("operation", "dtype", "opcode"),
    [
        (kernels.multiply_add, np.float32, "FFMA"),
        (kernels.multiply_add, np.float64, "DFMA"),
        (kernels.bit_logic, np.uint32, "LOP3"),
        (kernels.inverse_root, np.float32, "MUFU"),
    ],
)
def test_an_arithmetic_loop_is_whole_turns_of_one_instruction(operation, dtype, opcode, cc):
    sass = compile_kernel(kernels.arithmetic(operation), (np.ones(1, dtype), np.int32(1)), cc).sass
    loop = Code("", tuple(hottest_loop(sass)[0]))
    assert (
        loop.count(opcode) % (4 * kernels.UNROLL) == 0 and loop.count(opcode) > 0.9 * loop.count()
    )


@pytest.mark.parametrize("name", ["H100", "H200"])
def test_shipped_rates_agree_with_the_ceilings_that_were_measured_apart(own_folder, name):
    use_recording(name)
    found, roof = target(name), ceilings()
    assert found.gpu == gpu() and not found.borrowed
    assert 64e9 / found.rates.float32_ns == pytest.approx(roof.flop_rate, rel=0.05)
    copying = 128e9 / (found.rates.dram_read_ns + found.rates.dram_write_ns)
    assert copying == pytest.approx(roof.bandwidth, rel=0.1)
