"""Settings, records in Redis, and blobs."""
