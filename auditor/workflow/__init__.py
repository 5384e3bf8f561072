"""A plan applied to a table: what the dashboard, the command line and the report share."""
