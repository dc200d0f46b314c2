"""What counts as the same code and the same input, so that a folder never mixes results of different ones."""
