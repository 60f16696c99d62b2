import itertools

import pytest

from store.keys import KeyRecord, key_hash, new_key
from tests.support.live import Caller, Service

_numbers = itertools.count()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service for the tests that do it no harm."""
    with Service(tmp_path_factory.mktemp("service"), max_upload_bytes="8MiB") as running:
        yield running


@pytest.fixture
def new_tenant(service):
    """Makes callers with nothing stored. The `keys` command has a test of its own."""

    def make():
        key, number = new_key(), next(_numbers)
        record = KeyRecord(id=f"key_{number}", tenant=f"t{number}", created_at="2026-01-01T00:00Z")
        service.db.hset("keys", key_hash(key), record.model_dump_json())
        return Caller(service.address, key)

    return make


@pytest.fixture
def api(new_tenant):
    with new_tenant() as caller:
        yield caller
