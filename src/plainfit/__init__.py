"""From a raw table to a model a person can read, check by hand and deploy."""
