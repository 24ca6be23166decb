"""What all jobs share: checked outputs, a model, workers, flags and a summary."""
