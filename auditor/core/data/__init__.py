"""From a table to a cohort: validated arrays and level codes."""
