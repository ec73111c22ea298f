"""The tracer's values and types against Numba's CPU compiler, on random programs."""

import numpy as np
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from numba import TypingError
from programs import THREADS, Program
from snippets import load

from course_utils.launch import blocks_for
from course_utils.tracer import trace


@settings(max_examples=24)  # Numba takes about a second to compile each
@given(program=st.builds(Program, st.randoms()), block=st.sampled_from([1, 7, 32, 33, 128]))
def test_random_program_gives_the_same_bits(program, block):
    module, args, expected = load(program.text), program.args(), program.args()
    try:
        module.on_cpu(*expected)
    except TypingError:  # mixing signed and unsigned can make a float, which `&` refuses
        reject()
    trace(module.kernel)[blocks_for(THREADS, block), block](*args)
    for got, wanted in zip(args, expected, strict=True):
        np.testing.assert_array_equal(got, wanted, err_msg=f"{program.dtypes}\n{program.text}")
