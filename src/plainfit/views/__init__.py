"""Text, HTML and SVG views of fitted models."""
