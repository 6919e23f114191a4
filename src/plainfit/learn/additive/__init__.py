"""Short sums of terms, and scorecards."""
