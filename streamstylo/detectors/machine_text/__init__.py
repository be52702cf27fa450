"""Machine-generated and machine-translated text."""
