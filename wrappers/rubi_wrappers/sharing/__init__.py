"""The rules by which an agent passes reward to those who helped, compiled for the wrapper and for learners."""
