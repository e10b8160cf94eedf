"""Processes, files, systemd, compiling and workers: what every other package stands on."""
