"""Keeps the module paths of release 0.1 importable."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

# Each former module, and the modules that now hold its names.
MOVED = {
    "kernels.blocks": "primitives.operations",
    "kernels.earlier": "lessons.lesson08.earlier",
    "kernels.intrinsics": "primitives.lowering",
    "kernels.sums": "kernels.gemv kernels.split_k",
    "views.banks": "lessons.lesson06.explorer",
    "views.diagnosis": "lessons.lesson09.figures",
    "views.ladder": "lessons.lesson08.figures",
    "views.overheads": "lessons.lesson01.figures",
    "views.ownership": "lessons.lesson08.figures",
    "views.plans": "lessons.lesson08.explorer",
    "views.registers": "lessons.lesson07.figures",
    "views.reuse": "views.products lessons.lesson03.explorer",
    "views.strides": "lessons.lesson02.explorer",
    "views.threads": "lessons.lesson00.figures",
    "views.tiling": "lessons.lesson04.figures",
    "views.warps": "lessons.lesson09.explorer",
    "views.waves": "lessons.lesson05.figures",
    **{f"exercises.lesson0{n}": f"lessons.lesson0{n}.exercises" for n in range(10)},
    "tracer.building_blocks": "tracer.library.primitives",
    "tracer.clashes": "tracer.analysis.hazards",
    "tracer.joins": "tracer.runtime.divergence",
    "tracer.kinds": "tracer.model.types",
    "tracer.merging": "tracer.analysis.vectorisation",
    "tracer.patience": "tracer.compiler.termination",
    "tracer.stamps": "tracer.analysis.happens_before",
    "tracer.tally": "tracer.analysis.traffic",
}
for _file in Path(__file__).parent.glob("tracer/*/[a-z]*.py"):  # the rest kept their names
    MOVED[f"tracer.{_file.stem}"] = f"tracer.{_file.parent.name}.{_file.stem}"


class _Aliases(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        package, _dot, path = name.partition(".")
        return ModuleSpec(name, self) if package == __package__ and path in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        for path in MOVED[module.__name__.partition(".")[2]].split():
            names = vars(import_module(f"{__package__}.{path}"))
            vars(module).update({k: v for k, v in names.items() if not k.startswith("__")})


sys.meta_path.append(_Aliases())
