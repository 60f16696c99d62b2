import sys
from typing import cast

from store.broker import Queue
from workers.app import run_worker

if __name__ == "__main__":
    run_worker(cast(Queue, sys.argv[1]), int(sys.argv[2]))
