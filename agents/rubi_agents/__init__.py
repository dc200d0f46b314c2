"""Learners, and the plans that they make."""
