"""Blocks, tables and charts that any capability can show. No statistics."""
