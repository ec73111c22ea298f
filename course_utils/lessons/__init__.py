"""A folder for each lesson: its own figures, explorer and exercises."""

from importlib import import_module
from pkgutil import iter_modules

from course_utils.exercises.checker import CATALOGUE

for _lesson in iter_modules(__path__):
    CATALOGUE.update(import_module(f"{__name__}.{_lesson.name}.exercises").EXERCISES)
