"""Runs inside a measured process, so it imports as little as it can, and only relatively."""
