"""Holds the settings of `torchair`."""
