"""A first plan for a new table, from its columns' names and values."""
