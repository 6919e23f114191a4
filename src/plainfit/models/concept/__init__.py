"""What Find-S and candidate elimination learn: one hypothesis, or a space of them that votes."""
