"""The page that `verify --report` writes."""
