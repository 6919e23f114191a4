"""The functions and the Model that users hold: wiring only."""
