"""What every request passes: it comes from the page's own address, and is of a bounded size."""

import re
from collections.abc import Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from zoo_cli.web.refusals import Refusal

MB = 10**6
MOST_JSON = 1 * MB
# Any port, because a tunnel may have its own. Another name is a site that was pointed at us.
LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # Nor does the browser keep a picture on disk.
}


class Guard:
    """`limits` has the paths whose bodies may be larger than `MOST_JSON`."""

    def __init__(self, app: ASGIApp, limits: Mapping[str, int]) -> None:
        self.app, self.limits = app, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        limit = self.limits.get(scope["path"], MOST_JSON)
        refusal = _refusal(Headers(scope=scope), limit)
        answer = refusal.response() if refusal else self.app
        await answer(scope, _limited(receive, limit), send_with_headers)


def _refusal(headers: Headers, limit: int) -> Refusal | None:
    host = headers.get("host", "")
    if not LOCAL_HOST.fullmatch(host) or headers.get("origin") not in (None, f"http://{host}"):
        return Refusal(403, "foreign", "Use the address that `zoo serve` printed.")
    return _too_large(limit) if int(headers.get("content-length", 0)) > limit else None


def _limited(receive: Receive, limit: int) -> Receive:
    """A body that comes in chunks states no length."""
    received = 0

    async def counted() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise _too_large(limit)
        return message

    return counted


def _too_large(limit: int) -> Refusal:
    return Refusal(413, "size", f"That is over the limit of {limit // MB} MB. Send a smaller one.")
