"""Benchmarking anyone's algorithm. docs/bench.md has the contract."""

from rubi_agents.bench.folder import Folder
from rubi_agents.bench.harness import bench

__all__ = ["Folder", "bench"]
