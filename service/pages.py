"""The content security policies of what a browser shows: the console and reports."""

import base64
import hashlib
from importlib.resources import files

_REPORT_CSS = (files("sigfactor.reports") / "report.css").read_bytes()
_REPORT_STYLE = f"'sha256-{base64.b64encode(hashlib.sha256(_REPORT_CSS).digest()).decode()}'"
_NOTHING_ELSE = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

# The console shows a report in a frame, which inherits this policy.
CONSOLE_POLICY = (
    f"{_NOTHING_ELSE}; script-src 'self'; connect-src 'self'; img-src data:; "
    f"style-src 'self' {_REPORT_STYLE}"
)
# Any inline style, since a stored report keeps that of the version that drew it.
REPORT_POLICY = f"{_NOTHING_ELSE}; sandbox; img-src data:; style-src 'unsafe-inline'"
