"""A pandas script with the usual mistakes, for as many seconds as its argument says."""

import sys
import time

import numpy as np
import pandas as pd


def load(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(1)
    names = random.integers(0, 99999, rows).astype(str)
    return pd.DataFrame({"key": random.integers(0, 2000, rows), "value": random.random(rows), "name": names})


def enrich(frame: pd.DataFrame) -> float:
    total = 0.0
    for _, row in frame.iterrows():
        total += row["value"] * row["key"]
    return total


def summarise(frame: pd.DataFrame) -> pd.Series:
    return frame.groupby("key")["value"].apply(lambda group: group.sort_values().head(3).mean())


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.sort_values("name").drop_duplicates("name")


end = time.time() + float(sys.argv[1])
while time.time() < end:
    table = load(150_000)
    enrich(table.head(20_000))
    summarise(table)
    tidy(table)
