"""The FastAPI app and the `sigfactor` command."""
