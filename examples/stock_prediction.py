"""Forecast the S&P 500, or your own price file, and see whether an LSTM beats yesterday's price.

python examples/stock_prediction.py [prices.csv]
"""

import sys
from pathlib import Path

import seqkit

path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1] / "datasets" / "sp500.csv"
data = seqkit.load_series(path)
print(f"Forecasting {data.target or 'every column'} from {len(data.table):,} rows.", *data.warnings, sep="\n")

run = seqkit.train(data, cell="lstm")
print(run.answer)
print(run.predictions[["date", "actual", "forecast", "naive"]].tail().to_string(index=False))
print(f"MAE is {run.metrics['mae'] / run.baselines['naive']['mae']:.3f} times that of the naive forecast.")
print(run.predict(data).to_string(index=False))

run.save("runs/stock", overwrite=True)
run.plot("runs/stock.png")
print("Predicted against actual: runs/stock.png")
print("Report: runs/stock/report.html")
