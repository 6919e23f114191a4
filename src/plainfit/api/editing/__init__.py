"""Making a tree or a card by hand, one change at a time. The workbench is a page over this."""
