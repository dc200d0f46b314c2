"""Compiled code: the decorators, their cache, a heap and random numbers."""

from rubi_envs.jit.decorators import inlined, kernel

__all__ = ["inlined", "kernel"]
