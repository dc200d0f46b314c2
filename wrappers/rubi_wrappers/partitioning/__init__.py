"""Probing for impact, and the partitions that follow from it."""
