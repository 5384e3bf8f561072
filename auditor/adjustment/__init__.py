"""Gaps adjusted for case mix."""
