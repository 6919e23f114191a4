"""The command: flags in and text out."""
