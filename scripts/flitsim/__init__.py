"""Runs flitsim from Python."""
