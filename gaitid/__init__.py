"""Tell who is walking from their silhouettes. docs/python-api.md shows each name at work."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the command line starts quickly.
_MODULES = {
    "errors": "GaitError",
    "datasets.layouts": "find_walks",
    "datasets.walker": "synthetic_walk",
    "preprocessing.cleanup": "CleanWalk clean_walk",
    "features.blocks": "extract_blocks feature_names",
    "features.parts": "measure_pose",
    "features.radon": "radon",
    "features.selection": "FeatureSelector",
    "features.skeleton": "skeletonise",
    "features.symmetry": "symmetry_map",
    "classifiers.knn": "KNN LMNN",
    "classifiers.rvm": "RVM ReferenceRVM",
    "classifiers.svm": "SVM PairwiseSVM",
    "classifiers.whitening": "Whitener",
    "pipeline.settings": "Settings",
    "pipeline.steps": "Cleanup Features FusedClassifier read_walks",
    "pipeline.export": "preprocess synthesise",
    "pipeline.survey": "check",
    "pipeline.extraction": "extract",
    "pipeline.training": "train",
    "pipeline.evaluation": "evaluate",
    "pipeline.figures": "summarise",
    "pipeline.model": "Model",
    "pipeline.selection_study": "study_selection",
    "pipeline.reproduction": "reproduce",
    "pipeline.gallery.gallery": "Gallery",
    "reports.evaluation": "write_evaluation",
    "reports.inspection": "inspect_walk",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gaitid' has no attribute {name!r}")
    return getattr(import_module(f"gaitid.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
