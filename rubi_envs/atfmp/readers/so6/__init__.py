"""EUROCONTROL's so6 trajectories: a line for each segment of each flight."""
