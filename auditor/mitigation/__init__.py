"""What would close a concern's gap, and at what cost."""
