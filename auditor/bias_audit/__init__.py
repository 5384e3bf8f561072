"""The hiring bias audit of New York City's Local Law 144."""
