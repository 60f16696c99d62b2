"""The names of the files that every analysis offers. The API imports this, so it stays light."""

from collections.abc import Collection

FACTORS = "factors.npz"
FACTORS_MAT = "factors.mat"
TABLES_XLSX = "tables.xlsx"

MEDIA_TYPES = {
    FACTORS: "application/octet-stream",
    FACTORS_MAT: "application/x-matlab-data",
    TABLES_XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def conversions(artifacts: Collection[str]) -> list[str]:
    """The further files that can be made from these."""
    has_tables = any(name.endswith(".csv") for name in artifacts)
    return [FACTORS_MAT] * (FACTORS in artifacts) + [TABLES_XLSX] * has_tables
