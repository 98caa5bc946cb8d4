import sys
from types import ModuleType

import numpy as np
import pytest

import seqkit
from seqkit.backend import keras
from seqkit.model.admission import check_model_file
from seqkit.model.cells import CELLS
from seqkit.model.network import Network
from seqkit.model.own_cells import by_name


@pytest.fixture(autouse=True)
def restore_cells():
    original = CELLS.copy()
    yield
    CELLS.clear()
    CELLS.update(original)


@pytest.fixture
def notebook(monkeypatch):
    monkeypatch.setitem(sys.modules, "notebook", ModuleType("notebook"))
    return sys.modules["notebook"]


def make_cell_class(scale, module="notebook"):
    def call(self, x, states):
        return keras.layers.SimpleRNNCell.call(self, scale * x, states)

    return type("ScaledCell", (keras.layers.SimpleRNNCell,), {"call": call, "__module__": module})


@pytest.mark.usefixtures("notebook")
def test_classes_of_one_name_stay_distinct():
    classes = [make_cell_class(1), make_cell_class(-1)]
    names = by_name(classes)
    assert names == ["scaledcell", "scaledcell_2"]
    assert by_name(classes[::-1]) == names[::-1]
    assert [CELLS[name].title for name in names] == ["ScaledCell", "ScaledCell 2"]
    x = np.ones((1, 3, 1), "float32")
    for name, cell_class in zip(names, classes, strict=True):
        model = seqkit.build_model(1, cell=name, units=2)
        restored = Network(Network(model).to_bytes()).model
        assert type(restored.layers[1].cell) is cell_class
        np.testing.assert_allclose(restored(x), model(x))


def test_redefinition_replaces_a_class_unless_both_are_compared(notebook):
    notebook.ScaledCell = make_cell_class(1)
    assert seqkit.add_cell(notebook.ScaledCell) == "scaledcell"
    notebook.ScaledCell = second = make_cell_class(2)
    assert seqkit.add_cell(second) == "scaledcell"
    notebook.ScaledCell = third = make_cell_class(3)
    assert by_name([third, second]) == ["scaledcell_2", "scaledcell"]


@pytest.mark.usefixtures("notebook")
def test_class_from_another_module_is_not_substituted():
    first, second = make_cell_class(1), make_cell_class(-1, module=__name__)
    content = Network(seqkit.build_model(1, cell=seqkit.add_cell(first), units=2)).to_bytes()
    del CELLS["scaledcell"]
    by_name([second, first])
    with pytest.raises(seqkit.InputError, match="add_cell"):
        check_model_file(content, "model.keras")
