"""The interfaces that trainers call, each a thin face on a batch."""
