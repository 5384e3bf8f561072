"""Vega-Lite charts. Fields have fixed names, so a user's text is only ever a value."""
