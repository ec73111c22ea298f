"""The observers: races, traffic, vectorisation and FLOPs."""

from .races import RaceChecker
from .traffic import ArithmeticCounter, Totals, TrafficCounter
from .transcripts import PrintLog, TouchLog
