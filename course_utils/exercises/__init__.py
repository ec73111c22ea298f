"""The checker: it judges an answer by its results, and holds it to a budget of traffic."""

from course_utils.exercises.checker import Budget, Case, Cases, FormulaExercise, KernelExercise
from course_utils.exercises.checker import Questions, Run, Verdict, blank, check, ragged
from course_utils.exercises.full_size import LONG, FullSize
