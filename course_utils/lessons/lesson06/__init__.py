"""Lesson 06: Banks and vector loads."""
