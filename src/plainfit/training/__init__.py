"""A training run: the rows made ready, a learner fitted to them, and its model assessed."""
