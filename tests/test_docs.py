import ast
import re
from pathlib import Path

import yaml

from store.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
PACKAGES = ("api_schemas", "service", "sigfactor", "store", "workers")
CODE = re.compile(r"[a-z][a-z0-9_]+")


def _codes():
    """The first argument of each error or notice: a snake_case word, then a sentence."""
    refusals = set(re.findall(r"class (\w+)\(Refusal\)", "".join(map(Path.read_text, _sources()))))
    for path in _sources():
        for node in ast.walk(ast.parse(path.read_text())):
            name = isinstance(node, ast.Call) and getattr(node.func, "id", None)
            if name in {"InputError", "Notice", *refusals} and node.args:
                first = node.args[0]
                if isinstance(first, ast.Constant) and CODE.fullmatch(first.value):
                    yield first.value


def _sources():
    return [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]


def _table_rows():
    return "\n".join(
        line for page in PAGES for line in page.read_text().splitlines() if "|" in line
    )


def test_the_docs_list_every_error_and_warning_code():
    codes, tables = set(_codes()), _table_rows()
    assert {"rate_required", "upload_too_large", "time_limit"} <= codes
    assert sorted(code for code in codes if f"`{code}`" not in tables) == []


def test_the_docs_list_every_setting():
    tables = _table_rows()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in tables] == []


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.+)", linked.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in slugs, f"{page.name}: {target}#{anchor}"


def test_compose_keeps_redis_private_and_checks_every_service():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert "ports" not in services["redis"]
    assert "--requirepass" in services["redis"]["command"]
    assert all("healthcheck" in service and "volumes" in service for service in services.values())
