"""Why a request is refused. The service turns each into a problem document."""

from typing import ClassVar


class Refusal(Exception):
    status: ClassVar[int]

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail


class Malformed(Refusal):
    """The request cannot be parsed."""

    status = 400


class Unauthorized(Refusal):
    """The key is missing, unknown or revoked."""

    status = 401


class NotFound(Refusal):
    """No such object belongs to this tenant."""

    status = 404


class Stalled(Refusal):
    """The request's body stopped arriving."""

    status = 408


class Conflict(Refusal):
    """The request clashes with what is stored."""

    status = 409


class TooLarge(Refusal):
    """The request is over a size limit."""

    status = 413


class Invalid(Refusal):
    """A field is wrong."""

    status = 422


class Unavailable(Refusal):
    """Redis is unreachable, or storage is low. Try again later."""

    status = 503


class StartupError(Exception):
    """The service cannot start. The message says what the operator should do."""
