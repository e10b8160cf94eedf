"""The protocols that can carry the handshake's words."""
