"""`Auditor` and `Audit`, through which every analysis is asked for."""
