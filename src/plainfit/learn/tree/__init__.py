"""Decision trees: ID3, C4.5, CART and the searched tree."""
