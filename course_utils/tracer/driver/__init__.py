"""Runs a launch: its arguments, its batches, sampling, and the summary that becomes a report."""
