"""Why a request is refused. The service turns each into a problem document."""

from typing import ClassVar


class Refusal(Exception):
    status: ClassVar[int]
    usual_retry_after_s: ClassVar[int | None] = None

    def __init__(self, code: str, detail: str, *, retry_after_s: int | None = None) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.retry_after_s = retry_after_s or self.usual_retry_after_s


class Malformed(Refusal):
    """The request cannot be parsed."""

    status = 400


class Unauthorized(Refusal):
    """The key is missing, unknown or revoked."""

    status = 401


class Forbidden(Refusal):
    """The key may not do this."""

    status = 403


class NotFound(Refusal):
    """No such object belongs to this tenant."""

    status = 404


class Stalled(Refusal):
    """The request's body stopped arriving."""

    status = 408


class Conflict(Refusal):
    """The request clashes with what is stored."""

    status = 409


class Gone(Refusal):
    """The operator's retention period has removed it."""

    status = 410


class TooLarge(Refusal):
    """The request is over a size limit."""

    status = 413


class Invalid(Refusal):
    """A field is wrong."""

    status = 422


class OverQuota(Refusal):
    """The tenant is over a quota or its request rate."""

    status = 429
    usual_retry_after_s = 30


class Unavailable(Refusal):
    """Redis is unreachable, or storage is low. Try again later."""

    status = 503
    usual_retry_after_s = 5


class StartupError(Exception):
    """The service cannot start. The message says what the operator should do."""
