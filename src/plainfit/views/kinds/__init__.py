"""The text, pictures and reasons of each kind of model."""
