"""Lesson 07: Reuse in registers."""
