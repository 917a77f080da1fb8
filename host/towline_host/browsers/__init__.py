"""Connecting Towline to browsers: the extension's folder, the native host's registration, and a trial profile."""
