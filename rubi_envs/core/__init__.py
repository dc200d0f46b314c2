"""What every task is made of: batches, hooks, the registry and errors."""
