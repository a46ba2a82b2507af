"""`pasbr serve` and `pasbr demo`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from .options import DEFAULT_HOME, Device, HomeFolder, StorageUrl, reporter, stderr, stdout, tune_allocator

Host = Annotated[str, typer.Option(envvar="PASBR_HOST", help="The address to listen on.")]
Port = Annotated[int, typer.Option(envvar="PASBR_PORT")]
Workers = Annotated[
    int | None, typer.Option(envvar="PASBR_WORKERS", help="By default, one a core; on a GPU, one.")
]
RedisUrl = Annotated[
    str | None,
    typer.Option("--redis", envvar="PASBR_REDIS", metavar="URL", help="Keep sessions here, not in the home."),
]
RedisUrls = Annotated[
    list[str] | None,
    typer.Option(
        "--redis", envvar="PASBR_REDIS", metavar="URL", help="Each Redis that the home was served from."
    ),
]
StoreGone = Annotated[
    bool, typer.Option("--store-gone", help="Any Redis of the home's that is not given is gone for good.")
]


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Workers = None,
    redis: RedisUrl = None,
    device: Device = "auto",
    engine: Annotated[
        Literal["onnx", "torch"] | None,
        typer.Option(envvar="PASBR_ENGINE", help="By default, onnx on a CPU and torch on a GPU."),
    ] = None,
    take_over: Annotated[
        bool,
        typer.Option(
            "--take-over",
            envvar="PASBR_TAKE_OVER",
            help="Claim a Redis that belongs to a home which is gone.",
        ),
    ] = False,
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Run the service, with the live model."""
    from ..service import server
    from ..service.settings import load_settings

    settings = load_settings(
        home=home,
        storage=storage,
        host=host,
        port=port,
        workers=workers,
        redis=redis,
        device=device,
        engine=engine,
        take_over=take_over,
    )
    server.serve(settings, lambda: stderr.print(f"Serving on {settings.url} (the API is at /docs)."))


def demo(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Workers = None,
    redis: RedisUrl = None,
    device: Device = "auto",
    seed: Annotated[
        int, typer.Option(envvar="PASBR_SEED", min=0, help="Another seed makes another shop.")
    ] = 0,
    train_only: Annotated[
        bool, typer.Option("--train-only", envvar="PASBR_TRAIN_ONLY", help="Stop before serving.")
    ] = False,
    home: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", envvar="PASBR_DEMO_HOME", help="By default, ./pasbr-demo; never PASBR_HOME."
        ),
    ] = None,
) -> None:
    """Generate a small synthetic shop, train on it and serve it."""
    from ..demo.home import demo_commands, prepare_demo
    from ..home.registry import Home
    from ..service import server
    from ..service.settings import load_settings

    folder = home or Path("pasbr-demo")
    # The demo's clicks and edits must not mix with a real shop's on a shared Redis or storage.
    settings = load_settings(
        home=folder,
        host=host,
        port=port,
        workers=workers,
        redis=redis,
        device=device,
        redis_prefix="pasbr-demo",
        take_over=True,  # from an earlier demo
        storage="",
    )
    if not train_only:
        server.check_address(settings)
    tune_allocator()
    prepare_demo(Home(folder), seed, device, reporter)
    if not train_only:
        server.serve(
            settings, lambda: stdout.print(demo_commands(Home(folder), settings.url), soft_wrap=True)
        )
