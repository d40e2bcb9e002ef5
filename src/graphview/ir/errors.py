"""The one error that a source which cannot be shown raises."""


class ModelError(ValueError):
    """A model cannot be read or shown. The message names the cause and the next step."""
