"""One module per group of commands. Heavy imports stay inside the commands, for a quick --help."""
