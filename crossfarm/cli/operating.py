"""The commands that run a farm."""

from typing import Annotated

import typer

from crossfarm.cli.exits import Status
from crossfarm.cli.local import local_farm
from crossfarm.cli.printing import show, tell


def serve(
    host: Annotated[str | None, typer.Option(help="The address.  [default: 127.0.0.1]")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=0, max=256, help="Builds at one time.")] = 2,
    prebuild: Annotated[bool, typer.Option(help="Queue the example library's prebuilts.")] = True,
) -> None:
    """Runs the farm: the site, the API and workers."""
    from crossfarm.farm.serving import serve
    from crossfarm.settings import read_settings

    settings = read_settings()
    settings = settings.model_copy(update={"host": host or settings.host})
    serve(settings, port=port, workers=workers, prebuild=prebuild, say=show)


def worker() -> None:
    """Runs one more worker. SIGTERM lets it finish its build first."""
    from crossfarm.processes import become

    become("workers")


def prebuild(
    recipe: Annotated[str | None, typer.Argument(help="Only this recipe's.")] = None,
) -> None:
    """Queues the prebuilts that are missing, behind people's own requests."""
    with local_farm() as farm:
        result = farm.submissions.prebuild(farm.prebuilts.all(recipe))
    for build in result.queued:
        show(f"{build.id}  {build.prebuilt}")
    for reason in dict.fromkeys(result.skipped.values()):
        tell(f"error: {reason}", "red")
    show(f"Queued {len(result.queued)}; could not queue {len(result.skipped)}.")
    raise typer.Exit(Status.FAILED if result.skipped else Status.DONE)
