"""The error for a call that is not sent."""


class RefusedError(Exception):
    """The arguments cannot be sent. The message is for the model."""
