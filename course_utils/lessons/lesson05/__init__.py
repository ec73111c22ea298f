"""Lesson 05: Same work, different shape."""
