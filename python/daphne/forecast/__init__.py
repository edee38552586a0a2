"""The `Model`: ensembles, intervals and saving."""
