"""The compiled loops of CART, ID3 and the searched tree."""
