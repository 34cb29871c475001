"""Faults that a user can put right. Anything else that is raised is a bug in edged."""


class EdgedError(Exception):
    """`code` is for programs; the message gives people the cause and the remedy.

    >>> print(EdgedError("no_target", "There is no column 'NOX'", "Name one with --target"))
    There is no column 'NOX'. Name one with --target.
    """

    def __init__(self, code: str, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}. {remedy}.")
        self.code = code


class InputError(EdgedError):
    """A message, row or request was refused, and changed nothing."""

    def __init__(self, code: str, cause: str, remedy: str, *, id: str | None = None) -> None:
        super().__init__(code, cause, remedy)
        self.id = id

    def detached(self) -> "InputError":
        """For keeping. A traceback would hold the whole batch until the next garbage collection."""
        self.__context__ = self.__cause__ = None
        return self.with_traceback(None)


class SetupError(EdgedError):
    """The settings, installation or stored state do not allow this to start."""
