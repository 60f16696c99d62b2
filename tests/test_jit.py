import sys

import sigfactor.solvers
from sigfactor import jit


def test_a_kernel_is_compiled_afresh_when_a_file_that_it_calls_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGFACTOR_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(sigfactor.solvers, "__path__", [*sigfactor.solvers.__path__, str(tmp_path)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "caller.py").write_text(
        "from sigfactor.jit import kernel\n"
        "from sigfactor.solvers.called import STEP\n"
        "@kernel('int64(int64)')\n"
        "def advance(x): return x + STEP\n"
    )

    for step in (1, 2):
        (tmp_path / "called.py").write_text(f"STEP = {step}")
        for remembered in (jit._source_digest, jit._source, jit._imports):
            remembered.cache_clear()
        from sigfactor.solvers.caller import advance

        assert advance(10) == 10 + step
        del sys.modules["sigfactor.solvers.caller"], sys.modules["sigfactor.solvers.called"]


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SIGFACTOR_CACHE_DIR", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr(jit, "_source_digest", lambda module: "digest")

    assert jit.kernel("int64(int64)")(lambda x: x + 1)(1) == 2
