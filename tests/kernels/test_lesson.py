"""The lessons write out the very code that the package ships, and it compiles for a T4."""

import ast
import inspect

import nbformat
import pytest

from course_utils import matrices, settings
from course_utils.kernels import edges, gemv, pipeline, split_k
from course_utils.kernels.tiles import TILES
from course_utils.lessons.lesson08 import earlier
from course_utils.measure.toolchain import compile_kernel

LADDER = "08_catching_cublas"
TURING, HOPPER = (7, 5), (9, 0)
STATIC_SHARED_BYTES = 48 * 1024


def code_of(lesson):
    cells = nbformat.read(settings.NOTEBOOKS / f"{lesson}.ipynb", 4).cells
    return ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code"))


def functions(module):
    """Each function's source, without its annotations."""
    for node in ast.walk(module):
        node.annotation = node.returns = None
    return {f.name: ast.unparse(f) for f in module.body if isinstance(f, ast.FunctionDef)}


@pytest.mark.parametrize(
    ("module", "lessons"),
    [
        (pipeline, [LADDER]),
        (edges, [LADDER]),
        (earlier, ["03_naive_matmul", "04_tiling", "07_registers"]),
    ],
    ids=["pipeline", "edges", "earlier"],
)
def test_the_package_and_the_lessons_have_the_same_code(module, lessons):
    shipped = functions(ast.parse(inspect.getsource(module)))
    written = {name: code for each in lessons for name, code in functions(code_of(each)).items()}
    assert {name: written.get(name) for name in shipped} == shipped


@pytest.fixture(scope="module")
def rungs():
    """The kernel that lesson 08 passes to each `climb`, made without running any experiment."""
    module, names = code_of(LADDER), {"__name__": "__main__"}
    climbs = [
        node.args
        for node in ast.walk(module)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "climb"
    ]
    module.body = [
        node
        for node in module.body
        if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef)
        or (isinstance(node, ast.Assign) and ast.unparse(node.value).startswith(("Tile(", "make_")))
    ]
    exec(compile(module, LADDER, "exec"), names)
    return {number.value: eval(ast.unparse(kernel), names) for number, _, kernel, *_ in climbs}


def compiled(kernel, cc):
    return compile_kernel(kernel, matrices(2, 2, 2)[: kernel.py_func.__code__.co_argcount], cc)


@pytest.mark.compiler
@pytest.mark.parametrize("number", [1, 2, 3, 4, 6, 7, 8, 9, 10])
def test_every_rung_but_the_asynchronous_one_compiles_for_a_t4(rungs, number):
    code = compiled(rungs[number], TURING)
    assert "cp.async" not in code.ptx and "ld.global.v4" in code.ptx.replace(".nc", "")
    assert code.ptx.count("fma.rn.f32") >= 512  # a whole phase is unrolled


def test_the_ladder_has_ten_rungs(rungs):
    assert sorted(rungs) == list(range(1, 11))


@pytest.mark.compiler
@pytest.mark.parametrize("tile", TILES, ids=str)
def test_each_of_matmuls_tiles_compiles_for_a_t4(tile):
    code = compiled(edges.make_kernel(tile), TURING)
    assert "cp.async" not in code.ptx and 0 < code.shared_bytes <= STATIC_SHARED_BYTES


@pytest.mark.compiler
@pytest.mark.parametrize("kernel", [split_k.add_slices, gemv.row_dots, gemv.column_dots])
def test_the_streaming_kernels_compile_for_a_t4_in_float32(kernel):
    code = compiled(kernel, TURING)
    assert ".f32" in code.ptx and ".f64" not in code.ptx and code.local_bytes == 0


@pytest.mark.compiler
def test_the_top_rung_copies_asynchronously_and_does_not_spill_on_an_h100(rungs):
    code = compiled(rungs[10], HOPPER)
    assert "cp.async.cg" in code.ptx and "cp.async.wait_group 1" in code.ptx
    assert code.local_bytes == 0
