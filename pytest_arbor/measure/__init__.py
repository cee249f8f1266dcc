"""Starts workers and turns their readings into comparisons."""
