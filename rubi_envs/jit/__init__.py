"""Compiled code: the decorators, their cache, a heap and random numbers."""
