"""The FastAPI app. It never parses a recording and never loads Numba."""

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from service.auth import authenticate
from service.backend import Backend
from service.openapi import add_body_schemas
from service.problems import handle_errors, problems
from service.request_scope import RequestScope
from service.routes import account, analyses, batches, console, files, jobs, probes, signals
from sigfactor import __version__
from store.errors import Forbidden, Invalid, OverQuota, Unauthorized, Unavailable


def create_app(backend: Backend) -> FastAPI:
    app = FastAPIOffline(
        title="sigfactor",
        version=__version__,
        summary="Takes signals apart. Upload a recording, submit a job and poll for its result.",
        redoc_url=None,
        lifespan=lambda _: backend.running(),
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
        # FastAPI's own telemetry would record queries and bodies, which hold users' text.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.backend = backend
    app.add_middleware(RequestScope)
    handle_errors(app)
    for routes in (jobs, files, signals, batches, analyses, account):
        app.include_router(
            routes.router,
            dependencies=[Depends(authenticate)],
            responses=problems(Unauthorized, Forbidden, Invalid, OverQuota, Unavailable),
        )
    app.include_router(probes.router)
    app.include_router(console.router)
    add_body_schemas(app)
    return app
