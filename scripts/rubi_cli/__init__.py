"""The `rubi` command: arguments, progress and tables."""
