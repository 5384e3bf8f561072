"""The server's process: its options, its start, and its visitors' slots and memory.

Nothing here imports pandas or Numba, which load while the browser starts.
"""
