"""One file, over many connections, onto the disk."""
