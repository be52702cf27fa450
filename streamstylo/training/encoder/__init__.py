"""Tunes the multilingual encoder on all tasks together. Only this package needs PyTorch."""
