"""Probing a large team with a few twins, each of which lacks a whole pool of agents."""
