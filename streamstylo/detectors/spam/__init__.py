"""Spam: what a post says, how its account behaves, and who else says the same."""
