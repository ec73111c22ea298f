"""Lesson 04: Tiling."""
