"""Typed configs, and their checking. Nothing here imports torch, so a mistake is named at once."""
