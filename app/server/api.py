"""The routes, and what each kind of failure answers."""

import asyncio
import time
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware

from kcmc.app.bot import Bot
from kcmc.app.server.access import Access
from kcmc.app.server.evidence import explanation
from kcmc.app.server.history import Histories
from kcmc.app.server.protocol import MAX_REQUEST_BYTES, ChatRequest, Completion
from kcmc.errors import InputError, KcmcError
from kcmc.graph.store import current_load

MAX_CONNECTIONS = 512
_PAGE = Path(__file__).with_name("page")
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"
}


def create_app(bot: Bot, name: str, access: Access) -> FastAPI:
    """Serves `bot` as the model called `name`."""
    # FastAPI's own pages of documentation would load scripts from another site.
    app = FastAPI(openapi_url=None, max_body_size=MAX_REQUEST_BYTES)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=access.hosts)
    app.exception_handler(HTTPException)(_refused)
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(KcmcError)(_unavailable)
    app.include_router(_openai_routes(bot, name, access))
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/")
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html", headers=_PAGE_HEADERS)

    @app.get("/health")
    def health(request: Request) -> dict[str, str]:
        """Probes need no key, but the cause names the database, so it does."""
        try:
            current_load(bot.knowledge.kb.db, bot.knowledge.name)
        except KcmcError as error:
            if access.admits(request.headers.get("authorization", "")):
                raise
            raise KcmcError("the KB cannot be read; send the API key to see why") from error
        return {"status": "ok"}

    return app


def _openai_routes(bot: Bot, name: str, access: Access) -> APIRouter:
    async def check_key(request: Request) -> None:
        if not access.admits(request.headers.get("authorization", "")):
            problem = "send the server's API key as `Authorization: Bearer KEY`"
            raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})

    routes = APIRouter(prefix="/v1", dependencies=[Depends(check_key)])
    histories = Histories(bot)
    model = {"id": name, "object": "model", "created": int(time.time()), "owned_by": "kcmc"}

    @routes.get("/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [model]}

    @routes.get("/models/{wanted}")
    async def one_model(wanted: str) -> dict[str, Any]:
        if wanted != name:
            raise HTTPException(404, f"the only model here is {name!r}")
        return model

    @routes.post("/chat/completions", dependencies=[Depends(_check_json)])
    async def complete(request: ChatRequest) -> Response:
        try:
            turns, search = request.turns(bot.knows_personas), request.search(bot.search)
        except InputError as error:
            raise HTTPException(400, str(error)) from error
        reply = await histories.respond(turns, search)
        completion = Completion(name, request, reply, search)
        if request.explain:
            found, kb = completion.evidence, bot.knowledge.kb
            found["explanation"] = await asyncio.to_thread(explanation, reply, found, kb)
        if request.stream:
            events = completion.events(request.stream_options)
            return Response(events, media_type="text/event-stream")
        return JSONResponse(completion.whole())

    return routes


async def _check_json(request: Request) -> None:
    """A browser posts JSON to another site only with that site's consent, which is never given."""
    if (
        request.headers.get("content-type", "").partition(";")[0].strip().lower()
        != "application/json"
    ):
        raise HTTPException(415, "send the request with `Content-Type: application/json`")


async def _refused(_: Request, error: HTTPException) -> Response:
    response = _error(error.status_code, error.detail)
    response.headers.update(error.headers or {})
    return response


async def _malformed(_: Request, error: RequestValidationError) -> Response:
    problem = error.errors()[0]
    if problem["type"] == "json_invalid":
        return _error(400, f"the body is not JSON: {problem['ctx']['error']}")
    where = ".".join(map(str, problem["loc"][1:])) or "the body"
    return _error(400, f"{where}: {problem['msg']}")


async def _unavailable(_: Request, error: KcmcError) -> Response:
    """The request has passed its checks by now, so the fault is with Neo4j or the KB."""
    return _error(503, str(error))


def _error(status: int, message: str) -> Response:
    kind = "invalid_request_error" if status < 500 else "server_error"
    body = {"message": message, "type": kind, "param": None, "code": None}
    return JSONResponse({"error": body}, status)
