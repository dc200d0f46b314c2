"""Our own IDs. They name their tasks in text, so that importing the package loads none that is not used."""

from rubi_envs.ids import air_traffic, grids, ladder

__all__ = ["air_traffic", "grids", "ladder"]
