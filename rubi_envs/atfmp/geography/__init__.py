"""Airports, routes and sectors."""
