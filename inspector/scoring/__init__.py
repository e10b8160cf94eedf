"""From one board image to its verdict. No sockets, clocks or files."""
