import itertools

import pytest

from store.keys import KeyRecord, key_hash, new_key
from tests.support.jobs import QUICK, TINY
from tests.support.live import Caller, Service

_numbers = itertools.count()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service for the tests that do it no harm.

    Its keys, logs and counters hold what earlier tests did, so a test looks only for its own.
    """
    settings = {
        "max_upload_bytes": "8MiB",
        "webhook_hosts": "127.0.0.1",
        "keep_uploads_days": 1,
        "keep_artifacts_days": 3,
        "keep_records_days": 5,
        "sweep_every_s": 1,
    }
    with Service(tmp_path_factory.mktemp("service"), **settings) as running:
        yield running


@pytest.fixture
def new_tenant(service):
    """Makes callers with nothing stored, who leave no job or file, even if the test fails."""
    callers = []

    def make():
        key, number = new_key(), next(_numbers)
        record = KeyRecord(id=f"key_t{number}", tenant=f"t{number}", created_at="2026-01-01T00:00Z")
        service.db.hset("keys", key_hash(key), record.model_dump_json())
        callers.append(caller := Caller(service.address, key))
        caller.tenant = record.tenant
        return caller

    yield make
    for caller in callers:
        caller.close()
        service.erase_tenant(caller.tenant)


@pytest.fixture
def api(new_tenant):
    return new_tenant()


@pytest.fixture
def held(service, api):
    """A quick job of TINY in mid-run, which cannot end before it is released."""
    signal_id = api.upload(TINY)
    job = service.hold(signal_id, lambda: api.submit(signal_id, QUICK))
    yield job
    job.release()
