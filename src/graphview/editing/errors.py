"""The error of an edit that is refused."""


class EditError(ValueError):
    """An edit would break the model, so nothing was changed. The message gives the reason."""
