"""Three cells try to recall a symbol from 200 steps back, with and without chrono initialisation."""

import seqkit

data = seqkit.make_longlag("recall", lag=200)
comparison = seqkit.compare(data, cells=["rnn", "lstm", "gru"], init=["keras", "chrono"], seeds=1, epochs=20)

print(comparison.table[["model", "reach_before", "reach", "solved", "sequences"]].to_string(index=False))
print(comparison.verdict)

comparison.save("runs/long-lag", overwrite=True)
print("Report: runs/long-lag/report.html")
