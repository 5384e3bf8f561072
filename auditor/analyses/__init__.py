"""The analyses. Each takes a study and gives a tidy table."""
