"""Benchmarking anyone's algorithm. docs/bench.md has the contract."""

from rubi_agents.bench.harness import bench

__all__ = ["bench"]
