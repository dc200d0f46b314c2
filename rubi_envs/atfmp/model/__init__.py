"""A day of air traffic, its constraints, the scheduler and the lower bound."""
