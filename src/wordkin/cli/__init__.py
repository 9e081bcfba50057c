"""The command-line interface: thin wrappers of the library, and the only code that prints."""
