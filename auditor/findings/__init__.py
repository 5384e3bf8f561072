"""From gaps between groups to a short list of findings, a scorecard and one status."""
