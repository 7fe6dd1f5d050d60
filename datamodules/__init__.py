"""A DataModule for each kind of batch. Those for sound take a corpus of any kind."""
