"""The ladder's twins, of which only the differences from the real world are kept."""
