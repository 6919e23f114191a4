"""The learners: from a dataset to a predictor."""
