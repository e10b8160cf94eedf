"""The operator's web pages, served by a process of their own."""
