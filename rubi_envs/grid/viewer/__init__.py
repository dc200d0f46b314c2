"""Showing a grid world. Only `picture` imports Pillow."""
