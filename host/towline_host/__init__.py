"""Everything between the engine and its users: bridge, daemon, protocol, command line."""
