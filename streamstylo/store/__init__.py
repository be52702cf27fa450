"""Rows of bytes, in memory or on RocksDB, read and changed through a transaction."""
