"""Running an export for real, and holding it to `predict`."""
