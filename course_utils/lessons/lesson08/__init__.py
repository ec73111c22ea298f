"""Lesson 08: Catching cuBLAS."""
