"""The operator's commands: keys, quotas, backup and restore."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.options import DataDir, settings_from

if TYPE_CHECKING:
    from redis.asyncio import Redis

    from store.backup import Tally

app = typer.Typer()
keys = typer.Typer(help="Tenants' keys.", no_args_is_help=True)
app.add_typer(keys, name="keys")

Limit = Annotated[str | None, typer.Option(help="A number, or `default`.")]


@keys.command("create")
def create_key(
    tenant: str,
    read_only: Annotated[bool, typer.Option("--read-only", help="Allow only GET.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Make a key for a tenant. It is shown this once, alone on the last line."""
    from service.cli.access import with_redis
    from store.keys import Keys

    with settings_from(data_dir=data_dir) as settings:
        record, key = with_redis(settings, lambda db: Keys(db).create(tenant, read_only=read_only))
    typer.echo(f"{record.id} for {record.tenant}:", err=True)
    typer.echo(key)


@keys.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Show each key's id, tenant and date."""
    from service.cli.access import with_redis
    from store.keys import Keys

    with settings_from(data_dir=data_dir) as settings:
        for key in with_redis(settings, lambda db: Keys(db).all()):
            access = "read-only" if key.read_only else "read-write"
            typer.echo(f"{key.id}  {key.tenant}  {access}  {key.created_at:%Y-%m-%d}")


@keys.command("revoke")
def revoke_key(
    key: Annotated[str, typer.Argument(help="The key's id, or the key.")], data_dir: DataDir = None
) -> None:
    """Stop a key from working, at once. Its tenant's data stays."""
    from service.cli.access import with_redis
    from store.keys import Keys

    with settings_from(data_dir=data_dir) as settings:
        record = with_redis(settings, lambda db: Keys(db).revoke(key))
    typer.echo(f"Revoked {record.id} of {record.tenant}.")


@app.command()
def quotas(
    tenant: str,
    stored_bytes: Annotated[str | None, typer.Option(help="Such as 50GB, or `default`.")] = None,
    queued_jobs: Limit = None,
    requests_per_minute: Limit = None,
    data_dir: DataDir = None,
) -> None:
    """Show a tenant's usage and quotas, after changing any that are given."""
    from pydantic import ByteSize, TypeAdapter, ValidationError

    from service.cli.access import with_redis
    from store.quotas import Quotas, Tenants

    given = zip(Quotas.model_fields, (stored_bytes, queued_jobs, requests_per_minute), strict=True)
    try:
        changes = TypeAdapter(dict[str, ByteSize | None]).validate_python(
            {name: None if text == "default" else text for name, text in given if text is not None}
        )
    except ValidationError as error:
        raise SystemExit(f"{error.errors()[0]['loc'][0]}: give a number, or `default`.") from None

    async def change_and_show(db: "Redis") -> None:
        tenants = Tenants(db, settings)
        await tenants.set_quotas(tenant, {k: v and int(v) for k, v in changes.items()})
        usage = dict(await tenants.usage(tenant))
        for name, limit in await tenants.quotas(tenant):
            typer.echo(f"{name}: {f'{usage[name]:,} of ' if name in usage else ''}{limit:,}")

    with settings_from(data_dir=data_dir) as settings:
        with_redis(settings, change_and_show)


@app.command()
def backup(file: Annotated[Path, typer.Argument(dir_okay=False)], data_dir: DataDir = None) -> None:
    """Write the whole store to one new tar file. The service may be running."""
    from service.cli.access import reachable_redis
    from store.backup import write_backup

    with settings_from(data_dir=data_dir) as settings:
        if file.exists():
            raise SystemExit(f"{file} exists. Choose another name.")
        if not (settings.redis_url or (settings.data_dir / "redis").is_dir()):
            raise SystemExit(f"There is no store in {settings.data_dir}. Give --data-dir.")
        with reachable_redis(settings):
            _report("Backed up", write_backup(settings, file))


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], data_dir: DataDir = None
) -> None:
    """Fill an empty store from a backup. Jobs that had not ended run when the service starts."""
    from service.cli.access import reachable_redis
    from store.backup import restore_backup

    with settings_from(data_dir=data_dir) as settings, reachable_redis(settings):
        _report("Restored", restore_backup(settings, file))


def _report(verb: str, tally: "Tally") -> None:
    typer.echo(f"{verb} {tally.records:,} records.")
    if tally.damaged:
        raise SystemExit("These blobs are missing or have changed:\n" + "\n".join(tally.damaged))
