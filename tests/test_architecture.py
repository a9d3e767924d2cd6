"""What docs/development.md promises of the code's shape."""

import ast
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import frames_of

import gaitid
from gaitid.classifiers.registry import CLASSIFIERS
from gaitid.features import blocks

FILES = [path for path in Path(gaitid.__file__).parent.rglob("*.py") if path.stem != "__init__"]
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in FILES}


def test_no_two_files_or_classes_share_a_name():
    classes = [n.name for tree in TREES.values() for n in tree.body if isinstance(n, ast.ClassDef)]
    for names in ([path.name for path in FILES], classes):
        assert [name for name, count in Counter(names).items() if count > 1] == []


def compared_constants(node):
    sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else [node.value]
    items = [item for side in sides for item in getattr(side, "elts", [side])]
    return {item.value for item in items if isinstance(item, ast.Constant)}


def test_no_code_tests_for_a_blocks_name():
    tests = [
        f"{path.name}:{node.lineno}"
        for path, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare | ast.MatchValue)
        and set(blocks.BLOCKS) & compared_constants(node)
    ]
    assert tests == []


@pytest.mark.parametrize("name", sorted(set(gaitid.__all__) - {"GaitError"}))
def test_public_names_describe_what_they_take_or_hold(name):
    assert {"Parameters", "Attributes"} & set(getattr(gaitid, name).__doc__.split())


def test_help_names_every_classifier(gaitid):
    assert all(name in gaitid("evaluate", "--help") for name in CLASSIFIERS)


def test_one_record_adds_a_block(walkers, monkeypatch):
    rows = blocks.Block(lambda one: one.walk.frames.mean((0, 2)), lambda: list(map(str, range(64))))
    monkeypatch.setitem(blocks.BLOCKS, "rows", rows)
    settings = gaitid.Settings(blocks="rows,strips", views=90, classifier="knn", jobs=1)
    evaluation = gaitid.evaluate(walkers, settings)
    assert evaluation.table.names[1] == "rows.1"
    assert np.mean(evaluation.scores["knn.rank"] == 1) > 0.8
    assert len(gaitid.extract_blocks(gaitid.clean_walk(frames_of()), ["rows"])["rows"]) == 64
