"""State on disk: the folder of `scan --state`, and the store that workers also use."""
