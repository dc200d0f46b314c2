"""Making a new map for every episode of the ladder, in compiled code."""
