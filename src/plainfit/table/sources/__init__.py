"""One module for each kind of source. Each gives a RawTable and leaves meaning to others."""
