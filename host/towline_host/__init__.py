"""Everything between the engine and its users: bridge, daemon, protocol, command line."""

import os

# Looking for pydantic's plugins reads the metadata of every installed package, and a plugin would see keys and cookies.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
