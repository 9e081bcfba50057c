"""How often training updates each row. Back ends size their work and damp updates by it."""

from wordkin.sgd.protocols import Problem


class RowStatistics:
    def __init__(self, problem: Problem) -> None:
        source, encoder, loss = problem.source, problem.encoder, problem.loss
        self.frequencies = source.estimate_frequencies()
        inputs, outputs = self.frequencies.inputs, loss.estimate_accesses(self.frequencies.targets)
        if encoder.composition:
            inputs = encoder.composition.sum_per_row(inputs)
        self.access_frequencies = [inputs, outputs]
        """For each matrix and row, the expected number of accesses per window."""
        self.chance_loss = loss.compute_chance_loss(outputs)

        size = source.window_size.mean
        # A sum is `size` times as long as a mean, and the effect of an update goes with the square.
        hidden_weight = {"mean": 1, "sum": size**2}.get(encoder.pooling, size)
        self.updates_per_access = size * float(outputs.sum()), hidden_weight
        """For each matrix, the number of (h, u) pairs that update a row in one access."""
