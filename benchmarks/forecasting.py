"""The forecasting figures. Run without arguments for the list of parts."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import MODELS, SEQKIT, SP500, measure, run_parts, show

import seqkit
from seqkit.kinds.series.quantiles import QUANTILES, pinball


def walk(seed, rows=2500, persistence=0.0):
    returns = np.random.default_rng(seed).normal(0, 0.01, rows)
    for t in range(1, rows * bool(persistence)):
        returns[t] += persistence * returns[t - 1]
    return pd.DataFrame({"Date": pd.bdate_range("2000-01-03", periods=rows), "Close": 100 * np.exp(returns.cumsum())})


def walks():
    """Twenty random walks, which have no skill to find, and three with AR(1) returns of 0.4, which have."""
    for count, persistence in ((20, 0), (3, 0.4)):
        runs = [
            seqkit.train(seqkit.load_series(walk(seed, persistence=persistence)), verbose=False)
            for seed in range(count)
        ]
        rows = pd.DataFrame(
            run.metrics | {"of_naive": run.metrics["mae"] / run.baselines["naive"]["mae"]} for run in runs
        )
        show(rows[["skill", "of_naive", "coverage_80"]].astype(float).agg(["sum", "mean", "min", "max"]).reset_index())


def sp500():
    """Next-day quantiles over the last 20% of the S&P 500, beside GARCH(1,1)-t fitted on the first 80%."""
    from arch import arch_model

    data = seqkit.load_series(SP500)
    returns, start = 100 * np.diff(np.log(data.table.value)), int(0.8 * len(data.table)) - 1
    model = arch_model(returns, dist="t")
    fitted = model.fit(last_obs=start, disp="off")
    ahead = fitted.forecast(start=start - 1)
    shape = model.distribution.ppf(QUANTILES, fitted.params.iloc[-1:])
    quantiles = (ahead.mean.to_numpy() + np.sqrt(ahead.variance.to_numpy()) * shape)[:-1]
    errors = returns[start:, None] - quantiles
    inside = {f"coverage_{p}": np.mean((errors[:, i] >= 0) & (errors[:, -1 - i] <= 0)) for p, i in ((80, 1), (95, 0))}
    rows = [{"model": "GARCH(1,1)-t", "days": len(errors), "pinball": pinball(errors).mean(), **inside}]
    for seed in range(3):
        run = seqkit.train(data, MODELS / "sp500.toml", seed=seed, verbose=False)
        scores = {name: run.metrics[name] for name in ("pinball", *inside, "skill")}
        of_naive = run.metrics["mae"] / run.baselines["naive"]["mae"]
        rows.append(
            {"model": f"seed {seed}", "days": run.results["details"]["forecasts"], **scores, "of_naive": of_naive}
        )
    show(rows)


def etth1(path):
    """ETTH1_CSV: horizon 96 by the usual protocol, in units of each column's training deviation."""
    data, variance = seqkit.load_series(path, values="levels"), pd.read_csv(path, index_col=0)[:8640].var(ddof=0)
    rows = []
    for seed in range(3):
        run = seqkit.train(data, MODELS / "etth1.toml", seed=seed, verbose=False)
        scores = pd.DataFrame(run.results["details"]["by_series"]).set_index("series")
        rows.append(
            {
                "seed": seed,
                "windows": scores.forecasts.min(),
                "mse": (scores.rmse**2 / variance).mean(),
                "seconds": run.seconds,
            }
        )
    show(rows)
    print("Mean MSE:", np.mean([row["mse"] for row in rows]).round(4))


def write_tickers(path, tickers, days=5000):
    parts = []
    for number in range(tickers):
        bars = walk(number, days).assign(Ticker=f"T{number:03}", Volume=10**6 + number)
        parts.append(bars.assign(Open=bars.Close * 0.998, High=bars.Close * 1.01, Low=bars.Close * 0.99))
    pd.concat(parts).round(dict.fromkeys(("Open", "High", "Low", "Close"), 4)).to_csv(path, index=False)


def tickers():
    """500 tickers of 5,000 days: `inspect` beside a bare `read_csv`, and `train`."""
    with tempfile.TemporaryDirectory() as folder:
        write_tickers(path := Path(folder, "tickers.csv"), 500)
        commands = {
            "pandas.read_csv": [sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r})"],
            "inspect": [*SEQKIT, "inspect", "series", path],
            "train": [*SEQKIT, "train", "series", path, "--out", Path(folder, "run")],
        }
        turns = [*["pandas.read_csv", "inspect"] * 5, "train"]
        measured = pd.DataFrame({"command": name, **measure(*commands[name])} for name in turns)
        show(measured.groupby("command", sort=False).median().reset_index())


if __name__ == "__main__":
    run_parts(walks, sp500, etth1, tickers)
