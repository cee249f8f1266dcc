"""Intervals and the stopping rule. Pure functions."""
