"""Altair charts. Fields have fixed names and hold aggregates: a user's text is only ever a value."""
