"""The model file: saving, loading, and migrating older ones."""
