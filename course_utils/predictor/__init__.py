"""The time model: a launch's time from its trace, its machine code and a GPU's measured rates."""

from course_utils.predictor.prediction import Prediction, predict, predict_launch
