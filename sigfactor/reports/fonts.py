"""The fonts that come with sigfactor, so that a report looks the same on every machine."""

from importlib.resources import files
from pathlib import Path

import matplotlib

FAMILIES = ["DejaVu Sans", "Noto Sans CJK JP"]
LATIN_FOLDER = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
# This one font covers simplified and traditional Chinese, Japanese and Korean.
CJK = Path(str(files("noto_cjk_sans_jp_regular") / "NotoSansCJKjp-Regular.otf"))
