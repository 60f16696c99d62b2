"""One visit against another, or against a cohort."""
