"""See a plain RNN fail on real data: handwritten digits, read a pixel at a time."""

import numpy as np
from sklearn.datasets import load_digits

import seqkit

digits = load_digits()  # from the UCI repository (Alpaydin and Kaynak 1998); scikit-learn carries a copy
pixels = np.kron(digits.images, np.ones((2, 2))).reshape(-1, 256, 1)  # enlarged to 16 by 16, and read row by row

# A bare model has no convolution or pooling, so the top of a digit must be carried across 250 steps.
run = seqkit.train(seqkit.load_sequences(pixels, digits.target), cell="gru", bare=True, epochs=20)
print(run.verdict)
run.save("runs/digits", overwrite=True)
print("Report: runs/digits/report.html")
