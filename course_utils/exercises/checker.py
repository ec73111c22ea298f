"""Runs a learner's answer on random inputs, then holds it to a traffic budget."""

import ast
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from html import escape
from typing import Any, Literal, Protocol

import numpy as np

from course_utils import units
from course_utils.errors import KernelError
from course_utils.exercises.full_size import FullSize
from course_utils.exercises.sharing import serial_work
from course_utils.measure.timing import TOLERANCE
from course_utils.source import read
from course_utils.tracer import Action, Report, Space, Touch, trace, watch

Status = Literal["passed", "not attempted", "faulty", "wrong", "over budget"]
_COLOURS = {"passed": "#009E73", "not attempted": "#8c8c8c"}
_LINES_SHOWN = 4
_FLOAT32_ONLY = (
    "Every exercise keeps to float32. Start a total as float32(0), and write a constant as "
    "float32(0.5)."
)


@dataclass(frozen=True, repr=False)
class Verdict:
    status: Status
    message: str
    # Words on the answer's time at full size. They take a second, so they wait until it is shown.
    forecast: Callable[[], str] | None = field(default=None, compare=False)

    def __bool__(self) -> bool:
        return self.status == "passed"

    @cached_property
    def _text(self) -> str:
        return f"{self.message}\n{self.forecast()}" if self.forecast else self.message

    def __repr__(self) -> str:
        return f"{self.status.capitalize()}. {self._text}"

    def _repr_html_(self) -> str:
        edge = f"border-left: 4px solid {_COLOURS.get(self.status, '#D55E00')}"
        return (
            f'<div style="{edge}; padding: 4px 10px; white-space: pre-wrap">'
            f"<b>{self.status.capitalize()}.</b> {escape(self._text)}</div>"
        )


@dataclass(frozen=True)
class Budget:
    """At most `limit` of one count of `Access`, summed over the accesses that match."""

    count: str  # "elements", "requests", "sectors", "wavefronts", "conflicts"...
    space: Space
    action: Action | None
    limit: float
    advice: str

    def spent(self, report: Report) -> int:
        return report.total(self.count, self.space, self.action)

    def statement(self, report: Report) -> str:
        what = " ".join(filter(None, (self.space, self.action, self.count)))
        return f"{what}: {self.spent(report):,}, with a budget of {math.floor(self.limit):,}"

    def complaint(self, report: Report) -> str:
        """Lists what each line spends, as the one that spends the most may be blameless."""
        lines: dict[str, Counter[str]] = defaultdict(Counter)
        for access in report.select(self.space, self.action):
            if spent := getattr(access, self.count):
                within = f" of {access.function}" * (access.function != report.kernel)
                lines[f"Line {access.line}{within}"][access.text] += spent
        costliest = sorted(lines, key=lambda line: -lines[line].total())[:_LINES_SHOWN]
        spending = (
            f"{line} spends {', '.join(f'{n:,} on {text}' for text, n in lines[line].items())}."
            for line in costliest
        )
        return "\n".join([f"{self.statement(report)}.", *spending, self.advice])


@dataclass(frozen=True, eq=False)
class Case:
    """One launch of the answer. The last array is the output, and must end up as `expected`."""

    description: str
    grid: Any
    block: Any
    args: Sequence[Any]
    expected: np.ndarray
    budgets: Sequence[Budget] = ()
    workers: int | None = None  # threads that could share the work, if not one for each output

    @property
    def all_budgets(self) -> list[Budget]:
        """Unless its own say otherwise, each output is stored once and nothing is atomic."""
        advice = "Work out each output in a variable, and store it once, at the end."
        usual = (
            Budget("elements", "global", "store", self.expected.size, advice),
            Budget("elements", "global", "atomic", 0, advice),
        )
        own = {(b.count, b.space, b.action) for b in self.budgets}
        return [*self.budgets, *(b for b in usual if (b.count, b.space, b.action) not in own)]


@dataclass(frozen=True, eq=False)
class Run:
    """What an answer did on one case."""

    answer: Any
    case: Case
    report: Report

    @cached_property
    def touches(self) -> list[Touch]:
        blocks = (index[::-1] for index in np.ndindex(self.report.grid[::-1]))
        return watch(self.answer, blocks)[self.case.grid, self.case.block](*self.case.args)

    def overspending(self) -> str | None:
        broken = (b for b in self.case.all_budgets if b.spent(self.report) > b.limit)
        return next((budget.complaint(self.report) for budget in broken), None)

    def serial_work(self) -> str | None:
        threads = math.prod(self.report.grid + self.report.block)
        return serial_work(self.touches, self.case.workers or min(threads, self.case.expected.size))

    def double_precision(self) -> str | None:
        found = (w.message for w in self.report.warnings if w.kind == "float64")
        return next((f"{message}\n{_FLOAT32_ONLY}" for message in found), None)


Cases = Iterable[Case]
Questions = Iterable[tuple[tuple[Any, ...], float]]  # a formula's arguments, and its true value


class Exercise(Protocol):
    def judge(self, answer: Any, random: np.random.Generator) -> Verdict: ...


CATALOGUE: dict[str, Exercise] = {}  # by name; `course_utils.lessons` fills it


@dataclass(frozen=True)
class KernelExercise:
    """The answer is a kernel. The first case must be large enough to keep its threads busy."""

    cases: Callable[[np.random.Generator], Cases]
    rule: Callable[[Run], str | None] = lambda run: None  # a complaint about the first case
    lead: Callable[[Case, np.ndarray], str] | None = None  # advice on a wrong output
    full_size: FullSize | None = None

    def judge(self, answer: Any, random: np.random.Generator) -> Verdict:
        runs = []
        for case in self.cases(random):
            args = [arg.copy("K") if isinstance(arg, np.ndarray) else arg for arg in case.args]
            try:
                runs.append(Run(answer, case, trace(answer)[case.grid, case.block](*args)))
            except KernelError as error:
                return Verdict("faulty", f"On {case.description}:\n{error}")
            if mistake := _mistake(case, args, self.lead):
                return Verdict("wrong", f"On {case.description}, {mistake}")
        first = runs[0]
        forecast = self.full_size and partial(self.full_size.forecast, answer)
        for run, find in (
            (first, self.rule),
            *((run, Run.overspending) for run in runs),
            (first, Run.serial_work),
            *((run, Run.double_precision) for run in runs),
        ):
            try:
                complaint = find(run)
            except KernelError:  # it has been traced, so it can only be too long to watch
                complaint = "the kernel takes far more steps than the task needs."
            if complaint:
                message = f"The results are right. But on {run.case.description}:\n{complaint}"
                return Verdict("over budget", message, forecast)
        case, report = first.case, first.report
        shown = (b for b in case.all_budgets if b in case.budgets or b.spent(report))
        spending = "".join(f"\nOn {case.description}, {b.statement(report)}." for b in shown)
        return Verdict("passed", f"Right on {len(runs)} random inputs.{spending}", forecast)


@dataclass(frozen=True)
class FormulaExercise:
    """The answer is a plain function that predicts a number."""

    cases: Callable[[np.random.Generator], Questions]
    advice: str
    tolerance: float = 1e-9

    def judge(self, answer: Any, random: np.random.Generator) -> Verdict:
        cases = list(self.cases(random))
        for args, truth in cases:
            call = f"{getattr(answer, '__name__', 'answer')}({', '.join(map(str, args))})"
            try:
                given = answer(*args)
                right = math.isclose(given, truth, rel_tol=self.tolerance)
            except Exception as error:  # the learner's code: report it, and let Run All go on
                return Verdict("faulty", f"{call} does not give a number: {error!r}")
            if not right:
                shown = f"{truth:,}" if isinstance(truth, int) else units.figures(truth)
                return Verdict(
                    "wrong", f"{call} gives {given:,}, but it is {shown}.\n{self.advice}"
                )
        return Verdict("passed", f"Right on {len(cases)} random cases.")


def check(name: str, answer: Any, seed: int | None = None) -> Verdict:
    """Judge `answer` to the exercise called `name`, on new random inputs unless given a seed."""
    if name not in CATALOGUE:
        raise ValueError(f"There is no exercise called {name!r}.")
    verdict = CATALOGUE[name].judge(answer, np.random.default_rng(seed))
    if not verdict and _is_stub(answer):
        return Verdict("not attempted", "Replace each ... with your own code, and run both cells.")
    return verdict


def blank(*shape: int) -> np.ndarray:
    """A float32 output full of NaN, so that an element which nothing writes is noticed."""
    return np.full(shape, np.nan, np.float32)


def ragged(random: np.random.Generator, low: int, high: int) -> int:
    """An odd size from `low` to `high`, which no power-of-two block divides."""
    return int(random.choice(range(low | 1, high + 1, 2)))


def _is_stub(answer: Any) -> bool:
    try:
        function = read(answer).tree
    except (KernelError, SyntaxError):  # not a def, so not our stub
        return False
    body = function.body[bool(ast.get_docstring(function)) :]
    nodes = (node for statement in body for node in ast.walk(statement))
    has_gap = any(isinstance(node, ast.Constant) and node.value is ... for node in nodes)
    return has_gap or all(isinstance(statement, ast.Pass) for statement in body)


def _mistake(
    case: Case, after: Sequence[Any], lead: Callable[[Case, np.ndarray], str] | None
) -> str | None:
    pairs = zip(case.args, after, strict=True)
    *inputs, (_, result) = (pair for pair in pairs if isinstance(pair[0], np.ndarray))
    if not all(np.array_equal(before, now, equal_nan=True) for before, now in inputs):
        return "the kernel changed one of its inputs."
    slack = TOLERANCE * np.abs(case.expected).max(initial=0) if result.dtype.kind in "fc" else 0
    bad = np.argwhere(~(np.abs(result - case.expected) <= slack))
    if not len(bad):
        return None
    at = tuple(bad[0].tolist())
    found = "was never written" if np.isnan(result[at]) else f"is {result[at]:.6g}"
    advice = f"\n{lead(case, result)}" if lead else ""
    return (
        f"{len(bad):,} of {result.size:,} outputs are wrong. The first, {list(at)}, {found}; "
        f"it should be {case.expected[at]:.6g}.{advice}"
    )
