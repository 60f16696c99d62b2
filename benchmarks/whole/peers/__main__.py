"""Runs one peer as a fresh script: NAME SPEC OUT FILE... It prints its seconds after imports."""

import json
import sys
import time
import warnings
from importlib import import_module

import numpy as np

name, spec, out, *files = sys.argv[1:]
run = import_module(f"benchmarks.whole.peers.{name}").run
warnings.simplefilter("ignore")  # about convergence, which the score shows
print(flush=True)  # the imports are over
started = time.perf_counter()
found = run(*files, **json.loads(spec))
print(time.perf_counter() - started)
np.savez(out, **found)
