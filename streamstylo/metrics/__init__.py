"""Prometheus metrics and their server, the same for a worker and for `scan`."""
