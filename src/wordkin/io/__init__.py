"""Files: text input, atomic output, and the `.wk` container with its schema."""
