"""One visitor's work: the open file, the plan, and their history."""
