import pytest

from sigfactor.errors import InputError
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads text, bytes or an array. A file gets no extension, as on a worker."""
    path = tmp_path_factory.mktemp("readers") / "blob"

    def read_content(content, **options):
        if isinstance(content, str | bytes):
            path.unlink(missing_ok=True)  # an earlier recording may still map it
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            content = path
        return read_recording(content, ReadOptions(**options))

    return read_content


@pytest.fixture(scope="session")
def refusal(read):
    """The code and detail with which the content is refused, as one string."""

    def refuse(content, **options):
        with pytest.raises(InputError) as caught:
            read(content, **options)
        return f"{caught.value.code}: {caught.value.detail}"

    return refuse
