"""Scenario folders, flight schedules and sector maps."""
