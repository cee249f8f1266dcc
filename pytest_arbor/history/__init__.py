"""Comparing commits, finding the one that brought a cost, and charting many."""
