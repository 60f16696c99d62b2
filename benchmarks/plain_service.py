"""The peer of our job mechanism: FastAPI and a Celery task with its Redis result backend.

It runs the same analysis, and stores the same blobs as durably, but has no keys, records or leases.
"""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import celery
from fastapi import FastAPI, Form, UploadFile

from sigfactor.runner import analyze
from store.blobs.folder import FolderBlobs
from store.blobs.keys import artifact_key, signal_key
from store.records import new_id

blobs = FolderBlobs(folder := Path(os.environ["PLAIN_FOLDER"]))
queue = celery.Celery("plain", broker=os.environ["PLAIN_REDIS"], backend=os.environ["PLAIN_REDIS"])
api = FastAPI()


@queue.task(name="analyse")
def analyse(signal_id: str, spec: dict[str, Any]) -> dict[str, Any]:
    outcome, job_id = analyze(spec, folder / signal_key(signal_id)).outcome, new_id("job_")
    for name, file in outcome.artifacts().items():
        with blobs.writer(artifact_key(job_id, 1, name)) as blob:
            file.write(blob)
            blobs.commit(blob)
    return outcome.result.model_dump(mode="json")


@api.post("/v1/analyze", status_code=202)
def upload_and_wait(data: UploadFile, spec: Annotated[str, Form()]) -> dict[str, Any]:
    blobs.put(signal_key(signal_id := new_id("sig_")), data.file.read())
    return {"status": "succeeded", "result": analyse.delay(signal_id, json.loads(spec)).get(60)}


@api.post("/v1/batches", status_code=202)
def submit_and_wait(batch: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    tasks = (analyse.s(job["inputs"][0]["signal"], job["spec"]) for job in batch["jobs"])
    results = celery.group(tasks).delay().get(60)
    return {"counts": {"succeeded": len(results)}, "results": results}
