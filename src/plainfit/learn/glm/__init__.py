"""Least squares and logistic regression, on one set of terms."""
