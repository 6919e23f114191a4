"""Concept learning: Find-S and candidate elimination."""
