"""The exceptions that keep a round out of a worker."""

from runner.reasons import Why


class Stopped(BaseException):
    """Unwinds a round that may not go on in a worker."""


class TooLarge(Exception):
    """More objects are in reach than there is time to check."""


class Untransportable(Exception):
    """A result would not be the same in the user's process."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.obstacle = Why.RESULT(what)
