"""How the note on a guessed encoding starts."""

NOT_UNICODE = "The text is not Unicode"
