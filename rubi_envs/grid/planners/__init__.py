"""Scripted policies and exact optima."""
