"""The Celery workers. `python -m workers QUEUE SLOTS` runs one."""
