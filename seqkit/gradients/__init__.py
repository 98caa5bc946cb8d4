"""Gradients through time: measuring, summarising, bounding and clipping them, on any Keras model."""
