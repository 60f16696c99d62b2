import itertools

import pytest

from store.keys import KeyRecord, key_hash, new_key
from tests.support.live import Caller, Service

_numbers = itertools.count()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service for the tests that do it no harm."""
    settings = {"max_upload_bytes": "8MiB", "webhook_hosts": "127.0.0.1"}
    with Service(tmp_path_factory.mktemp("service"), **settings) as running:
        yield running


@pytest.fixture
def new_tenant(service):
    """Makes callers with nothing stored. The `keys` command has a test of its own."""

    def make():
        key, number = new_key(), next(_numbers)
        record = KeyRecord(id=f"key_t{number}", tenant=f"t{number}", created_at="2026-01-01T00:00Z")
        service.db.hset("keys", key_hash(key), record.model_dump_json())
        caller = Caller(service.address, key)
        caller.tenant = record.tenant
        return caller

    return make


@pytest.fixture
def api(new_tenant):
    with new_tenant() as caller:
        yield caller
