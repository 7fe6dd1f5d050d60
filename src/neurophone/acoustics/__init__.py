"""Sound itself: reading it, making it and marking it, mostly with Praat."""
