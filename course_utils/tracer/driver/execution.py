"""Compiles a kernel for one launch, and runs blocks of it batch by batch."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from course_utils.launch import Launch
from course_utils.source import python_function
from course_utils.tracer.analysis import RaceChecker
from course_utils.tracer.compiler import Function, Program, as_declared, compile_body
from course_utils.tracer.model import BlocksDiffer, bind_arguments, check_launch, check_shared
from course_utils.tracer.model import own_bugs
from course_utils.tracer.runtime import Batch, Machine, Observer, Observers, Selection, Thinning
from course_utils.tracer.runtime import WorkBudget
from .arguments import Arguments

BATCH_THREADS = 1 << 15
_BATCH_BLOCKS = 1 << 13
_BATCH_SHARED_CELLS = 1 << 20
_BATCH_LOCAL_CELLS = 12 << 20
_SHADOW_BYTES = 8  # a cell, for stores; loads add twice as much, and so do atomics
Listeners = TypeVar("Listeners", bound=Iterable[Observer])


@dataclass(frozen=True)
class Mode:
    """How to run a selection of blocks."""

    work: float  # the most that it may take
    dry: bool = False  # follow only addresses and branches
    checked: bool = True  # the observers include a race checker
    turn_work: float = 0  # what each turn of a loop costs, if not the usual
    thinning: Thinning | None = None


class Execution:
    """A kernel compiled for one launch's arguments."""

    def __init__(self, launch: Launch) -> None:
        check_launch(launch)
        function = python_function(launch.kernel)
        assert function
        self.launch, self.program = launch, Program(launch)
        self.arguments = Arguments(bind_arguments(launch))
        with np.errstate(all="ignore"), own_bugs():
            self._codes = as_declared(launch.kernel, self.arguments.codes)
            self._body = compile_body(self.program, Function.of(function), dict(self._codes))[1]
        self._shared = self.program.allocations("shared")
        static = sum(memory.size for memory in self._shared if memory is not self.program.dynamic)
        self.shared_bytes = static + launch.shared_bytes
        check_shared(self.shared_bytes)
        allocations = dict.fromkeys(array.allocation for array in self.arguments.arrays)
        self._outputs = [memory for memory in allocations if memory.stored]

    def __enter__(self) -> Execution:
        return self

    def __exit__(self, *_: object) -> None:
        """Free the copies now: compiled code is full of cycles, which Python collects late."""
        for memory in *self._shared, *self._outputs:
            memory.reset()

    def bytes_to_run_whole(self) -> int:
        """The memory that copying and race-checking the kernel's outputs would take."""
        cells = sum(x.size // x.unit * (1 + 2 * x.loaded) for x in self._outputs)
        return sum(x.size for x in self._outputs) + cells * _SHADOW_BYTES

    def race_checker(self, whole: bool = False) -> RaceChecker:
        """Races in global memory can be found only if the `whole` launch runs."""
        return RaceChecker(self.program.sites, self._shared, self._outputs if whole else ())

    def run(
        self,
        selection: Selection,
        mode: Mode,
        observe: Callable[[], Listeners],
        whole: bool = False,
    ) -> Listeners:
        """Run the blocks, heard by new observers from `observe()`, and give those observers.

        A `whole` run leaves its results in copies of the outputs.
        """

        def attempt(batch_threads: int) -> Listeners:
            for memory in self._outputs:
                memory.reset()
                if whole:
                    memory.copy_whole()
                elif memory.loaded and not mode.dry:
                    memory.copy_on_demand()
            listeners = observe()
            size = self._batch_blocks(mode, batch_threads) or len(selection.blocks) or 1
            with np.errstate(all="ignore"), own_bugs():
                self._run_batches(selection, mode, Observers(*listeners), size)
            return listeners

        with suppress(BlocksDiffer):
            return attempt(BATCH_THREADS if whole else 2 * BATCH_THREADS)
        return attempt(1)

    def _batch_blocks(self, mode: Mode, batch_threads: int) -> int | None:
        if self.program.cooperative:
            return None
        threads = self.launch.threads_per_block
        cells = sum(memory.pitch // memory.unit for memory in self._shared)
        local = sum(memory.size // memory.unit for memory in self.program.allocations("local"))
        most = [batch_threads // threads, _BATCH_BLOCKS]
        if mode.checked or not mode.dry:
            most.append(_BATCH_SHARED_CELLS // max(cells, 1))
            most.append(_BATCH_LOCAL_CELLS // max(local * threads, 1))
        return max(min(most), 1)

    def _run_batches(self, selection: Selection, mode: Mode, heard: Observers, size: int) -> None:
        blocks, left = len(selection.blocks), mode.work
        for first in range(0, blocks, size):
            rows = range(first, min(first + size, blocks))
            batch = Batch(selection, rows, divisible=not self.program.cooperative)
            share = left * len(rows) / (blocks - first)
            budget = WorkBudget(math.prod(batch.shape), share, mode.turn_work)
            for memory in () if mode.dry else self._shared:
                memory.hold(np.zeros(len(rows) * memory.pitch, np.uint8))
            m = Machine(batch, budget, heard, mode.dry, mode.thinning)
            m.state.variables = {name: code.run(m) for name, code in self._codes.items()}
            heard.begin(batch, budget)
            self._body(m)
            heard.end()
            if rows.stop < blocks:
                budget.foresee(0, None)
            left -= budget.work
