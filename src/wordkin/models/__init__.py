"""The options, training function and result class of each method."""
