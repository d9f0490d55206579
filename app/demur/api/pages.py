"""The two pages: a form to try a question, and the reviewers' desk. They hold no data, so they need no key."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_FOLDER = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


def install(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    def front() -> FileResponse:
        return FileResponse(_FOLDER / "try.html", headers=_HEADERS)

    @app.get("/review", include_in_schema=False)
    def review() -> FileResponse:
        return FileResponse(_FOLDER / "review.html", headers=_HEADERS)

    app.mount("/static", StaticFiles(directory=_FOLDER / "assets"))
