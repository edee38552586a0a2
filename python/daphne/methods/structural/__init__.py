"""Structural models of a level, a growth and a season, as Gaussian processes."""
