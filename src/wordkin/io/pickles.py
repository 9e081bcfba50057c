"""Migration of pickles from released versions, which name classes by a module path.

A scikit-learn pipeline is stored as a pickle, and may hold any model. When a class that occurs in
pickles moves or has an attribute renamed, it needs a row here, and its old module must be gone.
"""

import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MOVED_CLASSES = {
    "counts.model.SvdVectors": "models.svd.model.SvdVectors",
    "counts.recipe.Margins": "counts.pipeline.Marginals",
    "counts.recipe.Recipe": "counts.pipeline.CountPipeline",
    "counts.settings.Factoring": "counts.options.FactorizationOptions",
    "counts.settings.Weighting": "counts.options.WeightingOptions",
    "counts.settings.Window": "counts.options.WindowOptions",
    "counts.factoring.Factors": "counts.factorization.Factors",
    "counts.table.Counts": "counts.matrix.Counts",
    "evaluation.scores.AnalogyScore": "evaluation.metrics.AnalogyScore",
    "evaluation.scores.SimilarityScore": "evaluation.metrics.SimilarityScore",
    "ngram.model.Evaluation": "models.ngram.results.Evaluation",
    "ngram.model.NgramModel": "models.ngram.model.NgramModel",
    "ngram.trie.Level": "models.ngram.trie.Level",
    "vectors.directions.Directions": "vectors.normalized.NormalizedMatrix",
    "word2vec.admission.Admission": "models.word2vec.vocabulary_policy.VocabularyPolicy",
    "word2vec.epochs.Progress": "sgd.state.Progress",
    "word2vec.model.Word2Vec": "models.word2vec.model.Word2Vec",
    "word2vec.report.Report": "models.word2vec.diagnostics.report.Report",
    "word2vec.settings.Settings": "models.word2vec.options.Word2VecSettings",
}
_RENAMED_ATTRIBUTES = {  # by old class name
    "Admission": {"keys": "pending_keys", "counts": "pending_counts"},
    "Counts": {"recipe": "pipeline"},
    "Recipe": {"margins": "marginals"},
    "SvdVectors": {"recipe": "pipeline"},
    "Weighting": {"name": "weighting"},
    "Word2Vec": {"admission": "vocabulary_policy"},
}


class _MovedModuleImporter:
    """Last on `sys.meta_path`, so it is asked only for modules that do not exist."""

    def find_spec(self, name: str, *_arguments: object) -> ModuleSpec | None:
        if name.startswith("wordkin.") and any(
            f"wordkin.{path}".startswith(f"{name}.") for path in _MOVED_CLASSES
        ):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_load_class, module.__name__.removeprefix("wordkin."))


def _load_class(module_name: str, class_name: str) -> Any:
    path = _MOVED_CLASSES.get(f"{module_name}.{class_name}")
    if path is None:
        raise AttributeError(f"module 'wordkin.{module_name}' has no attribute {class_name!r}")
    new_module_name, _, new_class_name = path.rpartition(".")
    cls = getattr(import_module(f"wordkin.{new_module_name}"), new_class_name)
    if not (renames := _RENAMED_ATTRIBUTES.get(class_name)):
        return cls

    def set_state(instance: object, state: dict[str, Any]) -> None:
        vars(instance).update({renames.get(name, name): value for name, value in state.items()})
        object.__setattr__(instance, "__class__", cls)

    return type(class_name, (cls,), {"__setstate__": set_state})


def register_moved_classes() -> None:
    sys.meta_path.append(_MovedModuleImporter())
