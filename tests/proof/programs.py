"""Random programs in the language that Numba compiles for both the CPU and the GPU."""

import textwrap

import numpy as np

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"]
FLOATS = ["float32", "float64"]
THREADS = 70

TEMPLATE = """
import math
import numpy as np
from numba import cuda, njit

def one_thread(i, m, n, x, y, whole, real):
{body}

@njit(error_model="numpy")
def on_cpu(m, n, x, y, whole, real):
    for i in range(m.size):
        compiled(i, m, n, x, y, whole, real)

compiled = njit(error_model="numpy")(one_thread)

@cuda.jit
def kernel(m, n, x, y, whole, real):
    i = cuda.grid(1)
    if i >= m.size:
        return
{body}
"""


class Program:
    """Integer variables a, b, c and real ones u, v, w, each of which may change type as it goes.

    It avoids what the two targets may do differently: dividing integers by zero, long shifts,
    casts that overflow a float, and products that a GPU would fuse with a sum.
    """

    def __init__(self, random, statements=7):
        self.random = random
        self.slots = 0
        lines = ["a, b, c = m[i], n[i], 3", "u, v, w = x[i], y[i], 0"]
        for _ in range(statements):
            lines += self.statement(depth=2, in_loop=False)
        for name in "abcuvw":
            lines.append(self.output(name))
        self.text = TEMPLATE.format(body=textwrap.indent("\n".join(lines), "    "))
        self.dtypes = self.random.choices(INTEGERS, k=2) + self.random.choices(FLOATS, k=2)
        self.seed = random.randrange(1000)

    def args(self):
        values = np.random.RandomState(self.seed)
        shifts = values.randint(0, 62, (2, THREADS))
        whole = values.randint(-(2**62), 2**62, (2, THREADS), dtype=np.int64) >> shifts
        inputs = [*whole, *values.uniform(-9, 9, (2, THREADS))]
        arrays = [row.astype(dtype) for row, dtype in zip(inputs, self.dtypes, strict=True)]
        shape = self.slots, THREADS
        return [*arrays, np.zeros(shape, np.int64), np.zeros(shape, np.float64)]

    def pick(self, *choices):
        return self.random.choice(choices)

    def fill(self, form, depth):
        """Replace each I with an integer expression, R with a real one and B with a condition."""
        makers = {"I": self.integer, "R": self.real, "B": self.condition}
        return "".join(makers[c](depth - 1) if c in makers else c for c in form)

    def integer(self, depth):
        if depth <= 0:
            return self.pick("a", "b", "c", "i", "m[i]", str(self.random.randint(-4, 9)))
        form = self.pick(
            f"(I {self.pick(*'+-*&|^')} I)",
            f"(I {self.pick(*'+-*')} I)",
            f"(I {self.pick('//', '%')} {self.pick('(i + 2)', '(-2 - i)', '7', '-3')})",
            f"(I {self.pick('<<', '>>')} (i % 7))",
            f"{self.pick('-', '~', 'abs')}(I)",
            f"{self.pick('min', 'max')}(I, I)",
            f"np.{self.pick(*INTEGERS)}(I)",
            "(I if B else I)",
            "(I + B)",
            f"{self.pick('int', 'round')}({self.pick('x', 'y')}[i])",
        )
        return self.fill(form, depth)

    def real(self, depth):
        if depth <= 0:
            return self.pick("u", "v", "w", "x[i]", "0.3", "np.float32(1.7)")
        form = self.pick(
            f"(R {self.pick(*'+-')} R)",
            f"(R {self.pick(*'+-')} I)",
            f"(R / {self.pick('y[i]', '3', 'np.float32(7)', 'np.int16(i + 1)')})",
            "(R * R / y[i])",
            "(I / (i + 1))",
            f"{self.pick('-', 'abs', 'np.float32', 'np.float64')}(R)",
            f"np.{self.pick(*FLOATS)}(I)",
            "math.sqrt(abs(R + x[i]))",
            f"{self.pick('min', 'max')}(x[i], {self.pick('y[i]', '0', 'm[i]', '0.5')})",
            "(R if B else R)",
            "(R if B else I)",
        )
        return self.fill(form, depth)

    def condition(self, depth):
        compare = self.pick("<", "<=", "==", "!=", ">", ">=")
        forms = [f"(I {compare} I)", f"(R {compare} R)", "(I % 3 == 1)", "(I < I <= I)"]
        if depth > 0:
            forms += ["(B and B)", "(B or B)", "(not B)"]
        return self.fill(self.pick(*forms), depth)

    def output(self, name):
        self.slots += 1
        return f"{'whole' if name in 'abc' else 'real'}[{self.slots - 1}, i] = {name}"

    def block(self, head, depth, in_loop):
        count = self.random.randint(1, 3)
        body = [line for _ in range(count) for line in self.statement(depth - 1, in_loop)]
        return [head, *("    " + line for line in body)]

    def statement(self, depth, in_loop):
        kinds = ["assign", "assign", "update", "swap", "output"] + ["leave"] * in_loop
        kind = self.pick(*kinds, *["if", "if", "for", "while"] * (depth > 0))
        if kind == "assign":
            return [self.fill(self.pick(f"{self.pick(*'abc')} = I", f"{self.pick(*'uvw')} = R"), 3)]
        if kind == "update":
            return [self.fill(self.pick("a += I", "b ^= I", "c -= I", "u -= R", "w += R"), 2)]
        if kind == "swap":
            return [self.pick("a, b = b, a", "u, w = w, u", "b, c = c, b + c")]
        if kind == "output":
            return [self.output(self.pick(*"abcuvw"))]
        if kind == "leave":
            return [f"if {self.condition(1)}:", "    " + self.pick("break", "continue", "return")]
        if kind == "if":
            lines = self.block(f"if {self.condition(1)}:", depth, in_loop)
            return lines + (self.block("else:", depth, in_loop) if self.pick(0, 1) else [])
        if kind == "for":
            bounds = self.pick("3", "i % 4", "i % 5, 1, -1", "1, 8, i % 3 + 2")
            return self.block(f"for {self.pick('c', '_')} in range({bounds}):", depth, True)
        head, *body = self.block(f"while turns{depth} < i % 4:", depth, True)
        return [f"turns{depth} = 0", head, f"    turns{depth} += 1", *body]
