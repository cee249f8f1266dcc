"""Reads request logs that hold one JSON object a line."""
