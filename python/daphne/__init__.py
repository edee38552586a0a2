"""Daphne."""
