"""The one process for each user that owns the stored queue."""
