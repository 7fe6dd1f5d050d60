"""A reader for each kind of corpus, the cache that they all fill, and users' tables."""
