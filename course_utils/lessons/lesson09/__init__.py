"""Lesson 09: Your own kernel."""
