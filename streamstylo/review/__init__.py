"""Brings alerts to moderators: cases, the HTTP API, webhooks and the page, which is also the scan report."""
