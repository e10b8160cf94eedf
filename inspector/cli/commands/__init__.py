"""The commands' options. Each imports its work only when it runs, so --help is quick."""
