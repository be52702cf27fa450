"""Accounts that someone else is now writing from."""
