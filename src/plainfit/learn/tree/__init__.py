"""The tree learners."""
