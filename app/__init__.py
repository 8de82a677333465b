"""The command line, `Bot` and the HTTP server."""
