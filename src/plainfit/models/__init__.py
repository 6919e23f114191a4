"""Immutable data that predicts, the records that go with it, and the model file."""
