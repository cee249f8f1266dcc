"""Judges whether a patch really made code faster or leaner."""
