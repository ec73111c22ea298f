"""Lesson 03: Naive matrix multiply."""
