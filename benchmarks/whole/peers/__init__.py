"""What a skilled user would write without sigfactor. Each module has `run(*files, **spec)`."""
