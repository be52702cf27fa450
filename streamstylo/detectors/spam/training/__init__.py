"""Trains the spam part of a bundle: the wording models, and the weights of the signals."""
