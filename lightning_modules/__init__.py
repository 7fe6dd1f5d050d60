"""Losses, optimisers and steps, over the plain modules of `neurophone.models`."""
