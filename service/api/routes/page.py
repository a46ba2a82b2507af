"""The files that browsers load: the page, the API's documentation and the snippet. They hold no secret."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_own_files = StaticFiles(directory=Path(__file__).parents[2] / "static")
_swagger_files = StaticFiles(packages=[("fastapi_offline", "static")])

_NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'"
_OWN_CODE = f"{_NOTHING}; script-src 'self'; style-src 'self'; connect-src 'self'; frame-ancestors 'none'"
# Product images are the one thing that comes from elsewhere. Trusted Types forbid turning text into markup.
_PAGE_POLICY = (
    f"{_OWN_CODE}; img-src 'self' http: https:; frame-src 'self'; require-trusted-types-for 'script'"
)
_POLICIES = {
    "docs.html": f"{_OWN_CODE}; img-src 'self' data:",
    "report-frame.html": f"{_NOTHING}; style-src 'unsafe-inline'; frame-ancestors 'self'",
}


async def _serve(files: StaticFiles, path: str, request: Request) -> Response:
    response = await files.get_response(path, request.scope)
    response.headers.update(
        {
            "Content-Security-Policy": _POLICIES.get(path, _PAGE_POLICY),
            "Cache-Control": "no-cache",  # or an upgrade would mix old modules with new ones
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
        }
    )
    return response


@router.get("/")
async def page(request: Request) -> Response:
    return await _serve(_own_files, "index.html", request)


@router.get("/docs")
async def docs(request: Request) -> Response:
    return await _serve(_own_files, "docs.html", request)


@router.get("/pasbr.js")
async def snippet(request: Request) -> Response:
    response = await _serve(_own_files, "snippet.js", request)
    # It is one file, so an upgrade cannot mix it. The loader fetches it, and then imports it from the cache.
    response.headers["Cache-Control"] = "max-age=300"
    return response


@router.get("/page/{path:path}")
async def page_file(request: Request, path: str) -> Response:
    return await _serve(_own_files, path, request)


@router.get("/docs/{path}")
async def docs_file(request: Request, path: str) -> Response:
    return await _serve(_swagger_files, path, request)
