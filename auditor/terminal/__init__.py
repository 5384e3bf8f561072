"""What `auditor run` does."""
