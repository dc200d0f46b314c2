"""What would have happened had one flight chosen otherwise, or not flown."""
