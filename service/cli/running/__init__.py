"""`sigfactor run`: an analysis in this process or on a server."""
