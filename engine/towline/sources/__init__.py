"""Where bytes come from: open a range, get an identity and a body."""
