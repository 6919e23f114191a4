"""A plan as one SELECT, built from sqlglot expressions so that users' text stays text."""
