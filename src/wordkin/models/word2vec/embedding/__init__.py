"""From a model or given vectors to initial weights, and from trained weights to vectors."""
