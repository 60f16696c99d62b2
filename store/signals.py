"""A tenant's uploaded files."""

from collections.abc import Sequence

from store.cleanup import UNRECORDED_GRACE_S, arriving_key
from store.ledger import Ledger, Page, Window, belongs, idempotency
from store.records import SIGNAL_PREFIX, SignalRecord, Upload, record_key

_READ_AT_ONCE = 500


class Signals:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def create(
        self, tenant: str, upload: Upload, idempotency_key: str | None
    ) -> SignalRecord:
        fields = await self._ledger.create(
            "create_signal",
            [upload.id],
            tenant=tenant,
            id=upload.id,
            fields=upload.fields(),
            idempotency=idempotency(tenant, idempotency_key, upload.sha256),
        )
        return SignalRecord.model_validate(fields)

    async def keep_arriving(self, signal_ids: list[str]) -> None:
        """Spare the files of a slow request from the sweep, for a while longer."""
        async with self._ledger.db.pipeline(transaction=False) as batch:
            for signal_id in signal_ids:
                batch.set(arriving_key(signal_id), "", ex=UNRECORDED_GRACE_S)
            await batch.execute()

    async def is_retry(self, tenant: str, idempotency_key: str | None) -> bool:
        return await self._ledger.made_under(tenant, idempotency_key) is not None

    async def get(self, tenant: str, signal_id: str) -> SignalRecord:
        return SignalRecord.model_validate(await self._ledger.get(tenant, SIGNAL_PREFIX, signal_id))

    async def among(self, tenant: str, ids: Sequence[str]) -> dict[str, SignalRecord]:
        """Those of the ids that are this tenant's signals, in few round trips."""
        found: dict[str, SignalRecord] = {}
        for start in range(0, len(ids), _READ_AT_ONCE):
            async with self._ledger.db.pipeline(transaction=False) as batch:
                for signal_id in ids[start : start + _READ_AT_ONCE]:
                    batch.hgetall(record_key(signal_id))
                for fields in await batch.execute():
                    if belongs(fields, tenant, SIGNAL_PREFIX):
                        found[fields["id"]] = SignalRecord.model_validate(fields)
        return found

    async def page(self, tenant: str, window: Window) -> Page[SignalRecord]:
        page = await self._ledger.page(tenant, ["signals"], window)
        return Page([SignalRecord.model_validate(fields) for fields in page.items], page.next)

    async def erase(self, tenant: str, signal_id: str) -> list[str]:
        await self.get(tenant, signal_id)
        return await self._ledger.erase(tenant, [signal_id])
