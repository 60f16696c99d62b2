"""The names of blobs."""

# Blobs are spread by the start of their id, and a sweep takes one shard at a time.
SHARDS = [f"{number:02x}" for number in range(256)]


def signal_key(signal_id: str) -> str:
    return f"{_shard(signal_id)}/{signal_id}"


def artifact_key(job_id: str, token: int, name: str) -> str:
    """The token keeps apart the files of two attempts at one job."""
    return f"{job_prefix(job_id)}{token}.{name}"


def job_prefix(job_id: str) -> str:
    return f"{_shard(job_id)}/{job_id}."


def owner_of(key: str) -> str:
    """The id of the signal or job."""
    return key.partition("/")[2].partition(".")[0]


def _shard(object_id: str) -> str:
    return object_id.partition("_")[2][:2]
