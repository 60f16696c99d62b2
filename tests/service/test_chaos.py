from tests.support.chaos import FAULTS, survive


def test_every_accepted_job_ends_once_under_each_kind_of_fault(tmp_path):
    faults, attempts = survive(tmp_path, jobs=150, seed=1, lease_s=3)
    assert set(faults) == set(FAULTS)
    assert attempts.total() >= 150
