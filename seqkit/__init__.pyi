from . import layers as layers
from .comparing.compare import compare as compare
from .comparing.comparison import Comparison as Comparison
from .errors import InputError as InputError
from .estimators import RNNClassifier as RNNClassifier
from .estimators import RNNRegressor as RNNRegressor
from .gradients.callback import GradientFlow as GradientFlow
from .gradients.chrono import open_gates as open_gates
from .gradients.memory_profile import memory_profile as memory_profile
from .gradients.probe import gradient_profile as gradient_profile
from .kinds.longlag.loader import make_longlag as make_longlag
from .kinds.sequences.loader import load_sequences as load_sequences
from .kinds.series.loader import load_series as load_series
from .kinds.text.loader import load_text as load_text
from .model.builder import build_model as build_model
from .model.own_cells import add_cell as add_cell
from .runs.export import export_onnx as export_onnx
from .runs.export import export_serving as export_serving
from .runs.run import Run as Run
from .runs.run import load as load
from .training.train import train as train

__version__: str
