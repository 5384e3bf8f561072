"""Threshold policies, and ways to choose them."""
