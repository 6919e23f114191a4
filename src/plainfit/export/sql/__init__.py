"""A plan as one SELECT. sqlglot quotes every name and text, so that users' text stays text."""
