"""Shows results and trees. Decides nothing."""
