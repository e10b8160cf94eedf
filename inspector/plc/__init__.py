"""One handshake with the PLC, and one thin file for each protocol that can carry it."""
