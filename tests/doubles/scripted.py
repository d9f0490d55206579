import asyncio

from starlette.requests import Request
from starlette.responses import JSONResponse


class Scripted:
    """An ASGI server that notes its requests. Responses queued in `faults` are sent before any real one.

    `intercept` sees each request's body, and may give a response in place of the usual one.
    """

    def __init__(self):
        self.url = None
        self.reset()

    def reset(self):
        self.requests = []
        self.faults = []
        self.hangs = False
        self.before_reply = None
        self.intercept = lambda body: None

    def bodies(self, path):
        return [body for request, body in self.requests if request.url.path.endswith(path)]

    def fail(self, status, body, times=1, headers=None):
        self.faults += [JSONResponse(body, status, headers)] * times

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        body = await request.json() if request.method == "POST" else None
        self.requests.append((request, body))
        if self.before_reply:
            await asyncio.to_thread(self.before_reply)
        while self.hangs:  # noqa: ASYNC110 - set from another thread
            await asyncio.sleep(0.01)
        response = self.faults.pop(0) if self.faults else self.intercept(body) or self.respond(request.url.path, body)
        await response(scope, receive, send)

    def respond(self, path, body):
        raise NotImplementedError
