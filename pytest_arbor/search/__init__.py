"""Briefs, executors, the loop and the harvest."""
