"""Errors that are the user's to act on. Interfaces show their text, never a traceback."""


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class HitsOnlyError(InputError):
    """The input holds only strong signals, so it cannot describe the noise or the genome."""


class NotConvergedError(InputError):
    """A fit did not converge, so there is no result to show."""
