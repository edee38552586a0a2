"""Folds, metrics, the prefix cache and the workers."""
