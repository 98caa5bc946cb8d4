"""Add gradient logging and clipping to an ordinary Keras model with stock layers."""

from pathlib import Path

import seqkit
from seqkit.backend import keras  # plain Keras, without TensorFlow's start-up messages

x, y = seqkit.make_longlag("recall", lag=100).sample(3200)  # (sequences, steps, features), (sequences,)

keras.utils.set_random_seed(0)
model = keras.Sequential(
    [keras.Input(x.shape[1:]), keras.layers.SimpleRNN(32), keras.layers.Dense(4, activation="softmax")]
)
model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])

flow = seqkit.GradientFlow(x[:32], y[:32], clipnorm=1.0)
model.fit(x, y, epochs=3, validation_split=0.1, callbacks=[flow], verbose=2)

for layer in flow.reach:
    print(f"{layer['layer']} reaches {layer['before']} steps back before training and {layer['after']} after.")
print(f"{flow.steps.clipped.sum()} of {len(flow.steps)} updates were clipped.")

Path("runs").mkdir(exist_ok=True)
flow.plot("runs/own-model.png")
print("Figure: runs/own-model.png")
