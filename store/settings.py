"""The service's settings, read from `SIGFACTOR_*` environment variables."""

from pathlib import Path
from typing import Annotated, Literal

import psutil
from platformdirs import user_data_path
from pydantic import ByteSize, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MIB = 2**20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SIGFACTOR_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(default_factory=lambda: user_data_path("sigfactor"))
    redis_url: SecretStr | None = None
    blob_url: Annotated[str, Field(pattern="^s3://")] | None = None
    api_key: SecretStr | None = None
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)

    max_upload_bytes: ByteSize = Field(ByteSize(2048 * MIB), gt=0)
    upload_stall_s: float = Field(60, gt=0, le=300)
    upload_min_bytes_per_s: ByteSize = Field(ByteSize(1024), gt=0)
    min_free_disk_bytes: ByteSize = ByteSize(512 * MIB)

    quota_stored_bytes: ByteSize = ByteSize(2**40)
    quota_queued_jobs: int = Field(100_000, ge=0)
    quota_requests_per_minute: int = Field(120_000, ge=0)
    webhook_hosts: Annotated[tuple[str, ...], NoDecode] = ()

    keep_uploads_days: float | None = Field(None, gt=0)
    keep_artifacts_days: float | None = Field(None, gt=0)
    keep_records_days: float | None = Field(None, gt=0)
    keep_audit_days: int | None = Field(None, ge=1, le=36_500)

    device: Literal["cpu", "gpu"] = "cpu"
    long_job_s: float = Field(2, ge=0)
    job_time_limit_s: float = Field(3600, gt=0)
    job_memory_limit_bytes: ByteSize = Field(
        default_factory=lambda: ByteSize(psutil.virtual_memory().total // 2), gt=0
    )
    lease_s: float = Field(15, ge=2)
    scrub_every_s: int = Field(60, ge=1)
    sweep_every_s: int = Field(10, ge=1)

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("webhook_hosts", mode="before")
    @classmethod
    def _between_commas(cls, hosts: object) -> object:
        return hosts.lower().replace(",", " ").split() if isinstance(hosts, str) else hosts

    @field_validator("redis_url")
    @classmethod
    def _known_scheme(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must start with redis://, rediss:// or unix://")
        return url

    @property
    def key_file(self) -> Path:
        return self.data_dir / "api-key"
