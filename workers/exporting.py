"""The files that are made from a stored job when somebody first asks for them."""

from dataclasses import replace
from functools import partial

from api_schemas.jobs import JobView
from sigfactor.reporting import Subject, report_file
from sigfactor.reports.exports import File, read_csv, write_mat, write_xlsx
from sigfactor.reports.formats import FACTORS_MAT, MEDIA_TYPES, TABLES_XLSX
from store.records import JobRecord
from workers.loading import Loader


def export_file(job: JobRecord, name: str, loader: Loader) -> File:
    if name == FACTORS_MAT:
        return File(MEDIA_TYPES[name], partial(write_mat, loader.job(job).arrays))
    if name != TABLES_XLSX:
        view = JobView.from_record(loader.whole(job))
        run = replace(loader.job(job), measured_at=view.measured_at)
        subject = Subject(run, view.warnings, view.inputs, view.labels, view.versions)
        return report_file(subject, name)
    tables = {
        item.name.removesuffix(".csv"): read_csv(loader.artifact(job, item.name).read_bytes())
        for item in job.artifacts
        if item.name.endswith(".csv")
    }
    return File(MEDIA_TYPES[TABLES_XLSX], partial(write_xlsx, tables))
