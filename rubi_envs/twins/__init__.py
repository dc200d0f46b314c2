"""Twins of tasks and of other people's environments. `rubi_envs.core.twins` says what all twins do."""
