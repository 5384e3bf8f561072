"""The groups of controls that the pages are made of. Each edits a part of the plan."""
