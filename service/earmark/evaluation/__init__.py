"""Measuring what a list does for, and to, a set of clips."""
