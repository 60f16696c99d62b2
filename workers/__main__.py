import sys
from typing import cast

from store.broker import Queue
from store.errors import StartupError
from workers.app import run_worker

if __name__ == "__main__":
    try:
        run_worker(cast(Queue, sys.argv[1]), int(sys.argv[2]))
    except StartupError as error:
        sys.exit(str(error))
