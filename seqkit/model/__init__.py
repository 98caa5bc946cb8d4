"""The table of cells, named inputs, the builder, sizes, and calling and exporting a model.

Only `builder`, `tracing`, `keras_file` and `export` load TensorFlow when they are imported.
"""
