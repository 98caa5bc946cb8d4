"""Forecasts of public sets at the defaults, beside statsforecast and neuralforecast.

Those need an older pandas, so install them in an environment of their own, and set PEER_PYTHON to its interpreter.
Run without arguments for the list of parts. A panel is a file of `unique_id,ds,y`, named as in PANELS.
"""

import logging
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import SEQKIT, measure, run_parts, show

PANELS = {  # horizon and season
    "m3_monthly": (18, 12),
    "m3_quarterly": (8, 4),
    "tourism_monthly": (24, 12),
    "hospital": (12, 12),
    "carparts": (12, 12),
    "m4_hourly": (48, 24),
}
ALL = ",".join(PANELS)
SEEDS = range(3)
WEATHER = ["holiday", "workingday", "weathersit", "temp", "hum", "windspeed"]


def split_panel(folder, name):
    """The rows to train on, and each series' last horizon."""
    rows = pd.read_csv(Path(folder, f"{name}.csv.gz"), dtype={"unique_id": str})
    is_hidden = rows.groupby("unique_id").cumcount(ascending=False) < PANELS[name][0]
    return rows[~is_hidden], rows[is_hidden]


def score_panel(path, past, hidden, season):
    """Of a file with the columns that `seqkit predict` writes."""
    hidden = hidden.assign(series=hidden.unique_id, step=hidden.groupby("unique_id").cumcount() + 1)
    rows = hidden.merge(pd.read_csv(path, dtype={"series": str}), how="left")
    scales = past.groupby("unique_id").y.apply(lambda y: y.diff(season).abs().mean())
    errors = (rows.y - rows.forecast).abs().groupby(rows.series).mean()
    scores = {"mase": (errors / scales)[scales > 0].mean(skipna=False)}
    if "lower_80" in rows:
        scores |= {f"coverage_{p}": rows.y.between(rows[f"lower_{p}"], rows[f"upper_{p}"]).mean() for p in (80, 95)}
    return scores


def panels(folder, names=ALL, seeds=3):
    """FOLDER [NAMES] [SEEDS]: hide each series' last horizon, and time the whole `train` command on the rest."""
    rows = []
    for name in names.split(","):
        (past, hidden), (horizon, season) = split_panel(folder, name), PANELS[name]
        for seed in range(int(seeds)):
            with tempfile.TemporaryDirectory() as scratch:
                file, run, forecasts = (Path(scratch, part) for part in ("past.csv", "run", "forecasts.csv"))
                past.to_csv(file, index=False)
                flags = ["--horizon", horizon, "--season", season, "--seed", seed]
                cost = measure(*SEQKIT, "train", "series", file, *flags, "--out", run)
                cost["to_predict"] = measure(*SEQKIT, "predict", run, file, "--out", forecasts)["seconds"]
                rows.append({"set": name, **score_panel(forecasts, past, hidden, season), **cost})
    show(pd.DataFrame(rows).groupby("set", sort=False).mean().reset_index())


def peers(folder, names=ALL, models="Theta,AutoETS,LSTM"):
    """FOLDER [NAMES] [MODELS]: the same for statsforecast's Theta and AutoETS, and neuralforecast's default LSTM."""
    rows = []
    for name in names.split(","):
        (past, hidden), (horizon, season) = split_panel(folder, name), PANELS[name]
        for model in models.split(","):
            with tempfile.TemporaryDirectory() as scratch:
                file, forecasts = Path(scratch, "past.csv"), Path(scratch, "forecasts.csv")
                past.to_csv(file, index=False)
                cost = measure(os.environ["PEER_PYTHON"], __file__, "peer", model, file, horizon, season, forecasts)
                rows.append({"set": name, "model": model, **score_panel(forecasts, past, hidden, season), **cost})
    show(rows)


def peer(model, file, horizon, season, out):
    warnings.simplefilter("ignore")
    past = pd.read_csv(file, dtype={"unique_id": str})
    if model == "LSTM":
        from neuralforecast import NeuralForecast, models

        logging.disable(logging.INFO)
        # Without the padding it refuses a series shorter than three horizons.
        # Current PyTorch refuses its default of no decay. One decay, which comes after the last step, is the same.
        needed = {"start_padding_enabled": True, "num_lr_decays": 1}
        lstm = models.LSTM(int(horizon), **needed, enable_progress_bar=False, logger=False)
        forecaster = NeuralForecast([lstm], freq=1)
        forecaster.fit(past)
        found = forecaster.predict()
    else:
        from statsforecast import StatsForecast, models

        forecaster = StatsForecast([getattr(models, model)(season_length=int(season))], freq=1, n_jobs=-1)
        found = forecaster.forecast(df=past, h=int(horizon))
    steps = found.groupby("unique_id").cumcount() + 1
    pd.DataFrame({"series": found.unique_id, "step": steps, "forecast": found[model]}).to_csv(out, index=False)


def forecasts_from(run, rows, target, origins):
    """The forecast from just before each of these row numbers, with the target hidden from there on."""
    window, horizon = run.settings.window, run.settings.horizon
    cases = []
    for origin in origins:
        case = rows.iloc[origin - window : origin + horizon].assign(case=origin + 10**7)
        cases.append(case.assign(**{target: case[target].mask(np.arange(len(case)) >= window)}))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the cases end on different dates
        return run.predict(pd.concat(cases), series_column="case").forecast.to_numpy().reshape(-1, horizon)


def electricity(path, blocks=8, seeds=3):
    """EPF_CSV [BLOCKS] [SEEDS]: 24 hours from each of the last 728 midnights, trained anew before each block."""
    import seqkit

    rows = pd.read_csv(path)
    known = rows.columns.drop(["date", "price"]).tolist()
    midnights = len(rows) - 24 * np.arange(728, 0, -1)
    scores = []
    for seed in range(int(seeds)):
        forecasts = []
        for block in np.array_split(midnights, int(blocks)):
            data = seqkit.load_series(rows[: block[0]], target="price", known=known)
            run = seqkit.train(data, horizon=24, seed=seed, verbose=False)
            forecasts.append(forecasts_from(run, rows, "price", block))
        errors = np.concatenate(forecasts).ravel() - rows.price[midnights[0] :]
        scores.append({"seed": seed, "mae": errors.abs().mean()})
    show(scores)


def bikes(path, seeds=3):
    """BIKE_HOUR_CSV: 24 hours from each midnight of the last fifth, beside gradient boosting on the same columns."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    import seqkit

    rows = pd.read_csv(path)
    rows["date"] = pd.to_datetime(rows.dteday, format="%m/%d/%y") + pd.to_timedelta(rows.hr, "h")
    rows = rows.set_index("date")[["cnt", *WEATHER]].asfreq("h").reset_index()
    rows[WEATHER] = rows[WEATHER].ffill()
    first = int(0.8 * len(rows)) // 24 * 24
    actual = rows.cnt[first:]

    lags = {f"lag_{days}": rows.cnt.shift(24 * days) for days in (1, 2, 3, 7, 14, 21, 28)}
    yesterday = rows.cnt.groupby(rows.date.dt.date).transform("mean").shift(24)
    calendar = {"hour": rows.date.dt.hour, "weekday": rows.date.dt.day_of_week, "month": rows.date.dt.month}
    x = rows[WEATHER].assign(**lags, **calendar, yesterday=yesterday)
    trained = rows.cnt[:first].dropna()
    scores = [{"model": "same hour yesterday", "mae": (lags["lag_1"][first:] - actual).abs().mean()}]
    for seed in range(int(seeds)):
        for loss in ("squared_error", "absolute_error"):
            boosting = HistGradientBoostingRegressor(loss, random_state=seed).fit(x.loc[trained.index], trained)
            scores.append({"model": f"boosting, {loss}", "mae": (boosting.predict(x[first:]) - actual).abs().mean()})
        data = seqkit.load_series(rows[:first], target="cnt", known=WEATHER)
        run = seqkit.train(data, horizon=24, seed=seed, verbose=False)
        filled = rows.assign(cnt=rows.cnt.mask(rows.cnt.isna() & (rows.date.dt.hour == 23), rows.cnt.ffill()))
        forecasts = forecasts_from(run, filled, "cnt", range(first, len(rows), 24))
        scores.append({"model": "seqkit", "mae": (forecasts.ravel() - actual).abs().mean()})
    show(pd.DataFrame(scores).groupby("model", sort=False).mean().reset_index())


def walmart(path):
    """WALMART_CSV: the 12 weeks to the end of 2011, with the holiday flag known, beside the year before."""
    import seqkit

    rows = pd.read_csv(path, parse_dates=["Date"]).sort_values(["Store", "Date"]).query("Date < '2012'")
    is_hidden = rows.groupby("Store").cumcount(ascending=False) < 12
    actual = rows.Weekly_Sales[is_hidden]
    last_year = rows.groupby("Store").Weekly_Sales.shift(52)[is_hidden]
    scores = [{"model": "seasonal naive", "mae": (last_year - actual).abs().mean()}]
    past = rows.assign(Weekly_Sales=rows.Weekly_Sales.mask(is_hidden))
    data = seqkit.load_series(past, target="Weekly_Sales", known="Holiday_Flag")
    for seed in SEEDS:
        found = seqkit.train(data, horizon=12, seed=seed, verbose=False).predict(data)
        forecasts = found.assign(store=found.series.astype(int)).sort_values(["store", "step"]).forecast.to_numpy()
        scores.append({"model": f"seed {seed}", "mae": (forecasts - actual).abs().mean()})
    show(scores)


if __name__ == "__main__":
    run_parts(panels, peers, peer, electricity, bikes, walmart)
