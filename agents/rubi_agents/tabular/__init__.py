"""Profit Sharing and Q-learning."""
