"""The grids' twins under replay. Of the ladder's, only the differences from the real world are kept."""
