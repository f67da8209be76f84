"""Runs the vendor's own PyPTO programs from a checkout, and counts those that pass."""
