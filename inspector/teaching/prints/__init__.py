"""Notice that good boards share a print, and learn its template."""
