"""Arranges a sweep's rows as curves along one axis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..sweeps import Sweep
from .style import number

LOAD = "traffic.load"
_NUMBER_AND_UNIT = r"^([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)\s*([^\W\d][\w/]*|%|)$"
_MEANS = [
    "latency.mean",
    "model.mean",
    "breakdown.source_wait",
    "breakdown.blocked",
    "breakdown.stalled",
    "load.accepted",
    "load.bound",
    "completion.time",
    "completion.model",
]


@dataclass(frozen=True, eq=False)
class Curve:
    label: str
    points: pd.DataFrame
    """Indexed by position on the horizontal axis, with seeds averaged."""


@dataclass(frozen=True, eq=False)
class Series:
    key: str
    """The swept key that runs along the horizontal axis."""
    label: str
    categories: list[str] | None
    """What stands at positions 0, 1, 2..., if the key's values are not numbers."""
    curves: list[Curve]
    seeds: int
    time_unit: str
    load_unit: str
    """Of the curves' loads, and of the positions if the key is the load."""


def _as_numbers(column: "pd.Series[str]") -> "tuple[pd.Series[float], str] | None":
    """The numbers and their unit, if every value is a number with the same unit."""
    parts = column.dropna().astype(str).str.extract(_NUMBER_AND_UNIT)
    percent = parts[1] == "%"
    units = parts[1].mask(percent, "")
    if column.name == "case" or parts[0].isna().any() or units.nunique() != 1:
        return None
    values = parts[0].astype(float)
    return values.mask(percent, values / 100).reindex(column.index), str(units.iloc[0])


def _choose_key(sweep: Sweep) -> str:
    """The load, or else the numeric axis with the most values, or else any with the most."""

    def merit(key: str) -> tuple[bool, bool, bool, bool, int]:
        values = sweep.results[key]
        numeric = _as_numbers(values) is not None
        return values.nunique() > 1, key != "seed", key == LOAD, numeric, values.nunique()

    return max(sweep.axes, key=merit)


def _describe(key: str, value: object) -> str:
    text = number(value) if isinstance(value, float) else str(value)
    is_name = key == "case" or (text[:1].isalpha() and text not in ("True", "False", "all", "nan"))
    return text if is_name else f"{key} = {text}"


def _over_seeds(rows: pd.DataFrame, positions: "pd.Series[float]") -> pd.DataFrame:
    groups = rows.groupby(positions)
    points = groups[_MEANS].mean()
    # Independent estimates' variances add.
    squares = (rows["latency.ci95"] ** 2).groupby(positions).sum(min_count=1)
    points["latency.ci95"] = np.sqrt(squares) / groups["latency.ci95"].count()
    for field in ("latency.mean", "completion.time"):
        points[f"{field}.low"] = groups[field].min()
        points[f"{field}.high"] = groups[field].max()
    # The mean of the seeds that happened to stay stable would flatter the network. Nor is the
    # model of a saturated run fair: it is over the messages that got through.
    points["saturated"] = (rows["status"] == "saturated").groupby(positions).any()
    undecided = (rows["status"] == "undecided").groupby(positions).any()
    points["undecided"] = undecided & ~points["saturated"]
    unsteady = [name for name in points if str(name).startswith(("latency", "model", "breakdown"))]
    points.loc[points["saturated"] | undecided, unsteady] = np.nan
    points.loc[undecided, [name for name in points if str(name).startswith("completion")]] = np.nan
    return points


def _in_words(rows: pd.DataFrame, time_unit: str) -> tuple[pd.DataFrame, str]:
    """The rows with loads that compare across networks, and those loads' unit."""
    if "load.unit" not in rows:
        # Version 0.1.0 saved only shares.
        return rows.assign(**{"load.unit": 1.0}), "share of injection bandwidth"
    words = {f"load.{name}": rows[f"throughput.{name}"] for name in ("accepted", "bound")}
    # Where no node sends, the load is 0 in any unit.
    words["load.unit"] = rows["load.unit"].fillna(0)
    return rows.assign(**words), f"words per node per {time_unit}"


def arrange(sweep: Sweep, key: str | None = None) -> Series:
    """A curve along `key` for each combination of the other axes but `seed`."""
    if key is None:
        key = _choose_key(sweep)
    elif key not in sweep.axes:
        raise InputError(f"'{key}' was not swept; the axes are {', '.join(sweep.axes)}")
    rows = sweep.results[sweep.results["status"].isin(["completed", "saturated", "undecided"])]
    if rows.empty:
        raise InputError("there is nothing to draw: every point failed or deadlocked")
    units = rows["time_unit"].unique()
    if len(units) > 1:
        raise InputError("some points are timed in cycles and some in ns, so no axis fits them all")
    rows, load_unit = _in_words(rows, units[0])

    is_size = key.startswith("traffic.") and key.endswith(".size")
    label, categories = "message size" if is_size else key, None
    if key == LOAD:
        label = f"offered load ({load_unit})"
    if numbers := _as_numbers(rows[key]):
        positions, unit = numbers
        if key == LOAD:
            # The seeds of a point may differ in who sends, and must still stand together.
            point = rows[[a for a in sweep.axes if a != "seed"]].astype(str).agg(tuple, axis=1)
            positions = positions * rows["load.unit"].groupby(point).transform("max")
        unit = unit or ("words" if is_size else "")
        label += f" ({unit})" if unit else ""
    else:
        names = rows[key].fillna("null").astype(str)
        categories = list(names.unique())
        positions = names.map({name: float(i) for i, name in enumerate(categories)})

    others = [a for a in sweep.axes if a not in (key, "seed") and rows[a].nunique(dropna=False) > 1]
    groups = rows.groupby(others, sort=False, dropna=False) if others else [((), rows)]
    curves = [
        Curve(", ".join(map(_describe, others, values)), _over_seeds(part, positions[part.index]))
        for values, part in groups
    ]
    seeds = rows["seed"].nunique() if "seed" in sweep.axes and key != "seed" else 1
    return Series(key, label, categories, curves, seeds, str(units[0]), load_unit)
