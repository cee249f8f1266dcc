"""The tree of hypotheses: its nodes, its rules and its file."""
