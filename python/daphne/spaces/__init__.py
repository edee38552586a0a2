"""Spaces of chains: the class and the built-in ones."""
