"""From tables to figures and sentences, and from there to the run folder, its report and W&B."""
