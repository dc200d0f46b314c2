"""The engine over many worlds of each kind of grid."""
