"""Spaces of chains: the class and the built-in ones."""

from daphne.spaces.candidates import grid as grid
from daphne.spaces.description import build_method as build_method
from daphne.spaces.description import describe_method as describe_method
from daphne.spaces.space import Space as Space
from daphne.spaces.space import resolve_space as resolve_space
