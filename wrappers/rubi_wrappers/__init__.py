"""Reward shaping and partitioning for any multi-agent environment."""
