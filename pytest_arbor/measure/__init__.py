"""Plans and runs blocks of processes, and turns their readings into contrasts between versions."""
