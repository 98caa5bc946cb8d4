"""Forecast a week of sales in three made-up shops, once blind and once knowing the promotions and holidays to come.

python examples/known_ahead.py
"""

import numpy as np
import pandas as pd

import seqkit

rng = np.random.default_rng(0)
days = pd.date_range("2023-01-01", periods=500)
holidays = rng.choice(["", "closed early", "festival"], len(days), p=[0.92, 0.04, 0.04])

shops = []
for shop, size in (("Kiosk", 40), ("Market", 300), ("Superstore", 2000)):
    promotion = rng.random(len(days)) < 0.15
    units = size * np.where(days.day_of_week >= 5, 1.4, 1) * np.where(promotion, 1.5, 1)
    units *= np.select([holidays == "closed early", holidays == "festival"], [0.4, 1.8], 1)
    columns = {"date": days, "shop": shop, "promotion": promotion.astype(int), "holiday": holidays}
    shops.append(pd.DataFrame(columns | {"units": rng.poisson(units)}))
sales = pd.concat(shops)

# The last week is still to come. Its rows have the known columns, and no target.
sales["units"] = sales.units.mask(sales.date > days[-8])

blind = seqkit.train(seqkit.load_series(sales, target="units"), horizon=7, verbose=False)
data = seqkit.load_series(sales, target="units", known=["promotion", "holiday"])
run = seqkit.train(data, horizon=7, verbose=False)
print(run.verdict)
print(f"MASE is {blind.metrics['mase']:.2f} without the known columns, and {run.metrics['mase']:.2f} with them.")

forecast = run.predict(data).merge(sales.drop(columns="units").rename(columns={"shop": "series"}))
shown = ["date", "promotion", "holiday", "forecast", "lower_80", "upper_80"]
print(forecast.loc[forecast.series == "Market", shown].to_string(index=False, float_format="%.0f"))

run.save("runs/known-ahead", overwrite=True)
print("Report: runs/known-ahead/report.html")
