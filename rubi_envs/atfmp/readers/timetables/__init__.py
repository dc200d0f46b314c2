"""Flight schedules, such as the US BTS on-time files, as scenarios."""
