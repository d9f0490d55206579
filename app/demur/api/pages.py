"""The pages and their assets. They hold no data, so they need no key, and they load nothing from another host."""

from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_FOLDER = Path(__file__).with_name("static")
_PAGES = {"/": "try.html", "/review": "review.html", "/operate": "operate.html", "/docs": "docs.html"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


class _Assets(StaticFiles):
    """Browsers check these on every load, so that after an upgrade no old script meets a new one."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def install(app: FastAPI) -> None:
    for path, name in _PAGES.items():
        app.add_api_route(path, _page(name), include_in_schema=False)
    app.mount("/static/swagger", _Assets(packages=[("fastapi_swagger", "resources")]))
    app.mount("/static", _Assets(directory=_FOLDER / "assets"))


def _page(name: str) -> Callable[[], FileResponse]:
    return lambda: FileResponse(_FOLDER / name, headers=_HEADERS)
