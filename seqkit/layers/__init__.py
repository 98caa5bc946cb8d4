"""Drop-in recurrent layers that run on fused kernels on a CPU, and on Keras' own path elsewhere."""

from seqkit.layers.mingru import MinGRU
from seqkit.layers.peephole import PeepholeLSTM
from seqkit.layers.recurrent import GRU, LSTM, SimpleRNN
from seqkit.layers.swap import to_fused, to_stock

__all__ = ["GRU", "LSTM", "MinGRU", "PeepholeLSTM", "SimpleRNN", "to_fused", "to_stock"]
