"""Tables in Dask partitions: workers send statistics, and the learners' own code decides."""
