"""What a link is and where it leads, read from its letters alone. No link is ever opened."""
