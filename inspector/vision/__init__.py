"""One image in, one result out. No sockets, clocks or files."""
