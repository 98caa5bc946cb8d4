"""The future dates of a series that has a row every so many months, or two a month."""

from collections.abc import Callable

import numpy as np

RECENT = 24  # dates that show the pattern
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
DAY, MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
Rule = Callable[[np.ndarray], np.ndarray]  # from months to a day in each


def months_after(dates: np.ndarray, months: float, count: int) -> np.ndarray:
    """The next dates, `months` apart, on the day of the month that the recent ones keep to.

    >>> first_weekdays = np.array(["2019-04-01", "2019-05-01", "2019-06-03"], "datetime64[D]")
    >>> months_after(first_weekdays, 1, 3).astype(str).tolist()
    ['2019-07-01', '2019-08-01', '2019-09-02']
    """
    if months < 1:  # two monthly series, which take turns
        turns = [months_after(dates[::-1][start::2][::-1], 1, count) for start in range(min(len(dates), 2))]
        return np.sort(np.concatenate(turns))[:count]
    past = dates[-RECENT:]
    days = past.astype("datetime64[D]")
    own_months = past.astype("datetime64[M]")
    next_months = own_months[-1] + round(months) * np.arange(1, count + 1) * MONTH
    # A holiday moves the odd date, so take the rule that fits most of them.
    rule = max(_rules(days), key=lambda rule: np.count_nonzero(rule(own_months) == days))
    return rule(next_months) + (past[-1] - days[-1])


def _rules(days: np.ndarray) -> list[Rule]:
    """The ways to choose a day of each month that these days may follow, the plainest first."""
    firsts = days.astype("datetime64[M]").astype("datetime64[D]")
    usual = int(np.bincount((days - firsts).astype(int)).argmax())  # counted from 0
    weekday = WEEKDAYS[(days[-1].astype(int) + 3) % 7]  # 1970 began on a Thursday

    def last(months: np.ndarray) -> np.ndarray:
        return (months + MONTH).astype("datetime64[D]") - DAY

    def same(months: np.ndarray) -> np.ndarray:
        return np.minimum(months.astype("datetime64[D]") + usual * DAY, last(months))

    def same_weekday(months: np.ndarray) -> np.ndarray:  # such as the third Friday
        return np.busday_offset(months.astype("datetime64[D]"), usual // 7, "forward", weekday)

    return [
        *([last] if usual >= 29 else []),
        same,
        last,
        lambda months: np.busday_offset(months.astype("datetime64[D]"), 0, "forward"),
        lambda months: np.busday_offset(last(months), 0, "backward"),
        lambda months: np.busday_offset(same(months), 0, "forward"),
        lambda months: np.busday_offset(same(months), 0, "backward"),
        lambda months: np.busday_offset(last(months), 0, "backward", weekday),
        same_weekday,
    ]
