"""The errors that adbench raises on purpose. Each message names the cause and the fix."""


class AdbenchError(Exception):
    """Shown to users as its message alone, with no traceback."""


class InputError(AdbenchError, ValueError):
    """Something that the user gave cannot be used. The CLI exits with 2 and the service answers 422."""


class UntranslatableError(InputError):
    """The user's function holds a construct that adbench does not translate."""


class UserCodeError(InputError):
    """The user's own code raised, in plain NumPy."""


class TimedOutError(UserCodeError):
    """The user's own code did not return in time."""


class TranslationError(AdbenchError):
    """The captured program disagrees with the user's function: our fault, never a backend's."""


class CancelledError(AdbenchError):
    """The run was stopped on request."""


class BackendError(AdbenchError, RuntimeError):
    """A backend gave no result. `verdict` and `cause` are what its summary row says."""

    verdict = "failed"

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class UnsupportedError(BackendError):
    """The library cannot express or differentiate the program."""

    verdict = "unsupported"


class UnavailableError(BackendError):
    """The runtime is not installed. The message holds the remedy."""

    verdict = "unavailable"


class EndlessLoopError(AdbenchError):
    """A `while` loop did not end at this point."""


class SolverError(EndlessLoopError):
    """A solver failed at this point, or would not have ended soon."""
