"""Short ways to draw a report and to read it back."""

import io
import json
from html.parser import HTMLParser

import numpy as np
from PIL import Image

from sigfactor.recording import Channel, Recording, Stream
from sigfactor.reporting import Subject, report_file

AWKWARD = (
    '<b>&"bold"</b>',
    "$x_{ $\\frac",
    '#import "a": *b*',
    "胫骨前肌",
    "bell\x07\x00\n\u202e",
    "_hidden --> ]]>",
    "W" * 120,
)


def recording_of(data, rate_hz=1000.0, events=()):
    names = [*AWKWARD, *(f"ch{i}" for i in range(len(AWKWARD), len(data)))][: len(data)]
    stream = Stream(data, tuple(map(Channel, names)), rate_hz)
    return Recording("test", (stream,), events)


def drawn(run, name, **about):
    file = io.BytesIO()
    report_file(Subject(run.as_input(), run.warnings, **about), name).write(file)
    return file.getvalue()


def outline(run, **about):
    return json.loads(drawn(run, "report.json", **about))


def pixels(run, figure):
    return np.asarray(Image.open(io.BytesIO(drawn(run, f"figure-{figure}.png"))).convert("RGB"))


def cut_off(run):
    """The figures that have ink on their very edge."""
    images = {item["name"]: pixels(run, item["name"]) for item in outline(run)["figures"]}
    assert all(image.min() < 128 for image in images.values())
    return [name for name, x in images.items() if min(x[[0, -1]].min(), x[:, [0, -1]].min()) < 255]


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.text, self.css = [], "", ""
        self.feed(content.decode())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.cdata_elem == "style":
            self.css += data
        else:
            self.text += data
