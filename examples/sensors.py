"""Tell walking, running and resting apart in made-up wrist readings, on people that training never saw.

python examples/sensors.py
"""

import numpy as np
import pandas as pd

import seqkit

rng = np.random.default_rng(0)
STEPS_A_SECOND, FORCE = {"rest": 0.3, "walk": 1.8, "run": 2.6}, {"rest": 0.1, "walk": 0.8, "run": 1.3}

bouts = []
for person in range(12):
    pace, tilt = rng.normal(1, 0.12), rng.normal(0, 0.4, 3)
    for activity in rng.permutation(["rest", "walk", "run"] * 2):
        phase = 2 * np.pi * pace * STEPS_A_SECOND[activity] * np.arange(400) / 25
        swing = FORCE[activity] * np.column_stack([np.sin(phase), np.cos(phase / 2), np.abs(np.sin(phase))])
        readings = pd.DataFrame(tilt + swing + rng.normal(0, 0.6, swing.shape), columns=["x", "y", "z"])
        bouts.append(readings.assign(person=f"P{person}", activity=activity))
recording = pd.concat(bouts, ignore_index=True)  # a row a reading, with a label on every row

data = seqkit.load_sequences(recording, label_column="activity", group_column="person", window=50, stride=25)
run = seqkit.train(data, cell="gru")
print(run.verdict)
print(run.predict(recording.drop(columns="activity").tail(200)).round(2).to_string(index=False))

run.save("runs/sensors", overwrite=True)
print("Report: runs/sensors/report.html")
