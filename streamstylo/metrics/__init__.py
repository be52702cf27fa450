"""Prometheus metrics and their server, the same for a worker, `scan` and `serve`."""
