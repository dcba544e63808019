"""The four stages in pandas. with_polars.py has the same functions, and describes them."""

from pathlib import Path

import numpy as np
import pandas as pd

from scripts.conditions.engines import CONDITION, FILE, KEYS, MASK, ORDER, RUN_KEYS, sensors, why_dropped

Table = pd.DataFrame


def read(path: str | Path) -> Table:
    return pd.read_parquet(path)


def write(table: Table, path: str | Path) -> None:
    table.to_parquet(path, index=False, compression="lz4", use_dictionary=False, write_statistics=False)


def columns(table: Table) -> list[str]:
    return list(table.columns)


def load(parts: list[tuple[str | Path, dict[str, str]]]) -> tuple[Table, Table]:
    table = pd.concat(
        [
            read(path)[list(names)].rename(columns=names).assign(**{FILE: np.int32(index)})
            for index, (path, names) in enumerate(parts)
        ],
        ignore_index=True,
    )
    values = table[sensors(columns(table))].astype("float64")
    table = pd.concat([table[KEYS], values.where(np.isfinite(values))], axis=1)
    keyless, repeated = table[KEYS].isna().any(axis=1), table.duplicated(KEYS)
    aside = table[keyless | repeated]
    if len(aside):
        table, firsts = table[~keyless & ~repeated], table[~repeated]
        twins = aside[KEYS].merge(firsts, on=KEYS, how="left").set_index(aside.index)
        same = ((aside == twins) | (aside.isna() & twins.isna())).all(axis=1)
        reason = np.select([keyless[aside.index], same], ["no condition, run or order", "duplicate"], "conflict")
        return table.sort_values(KEYS), aside.assign(reason=reason)
    ordered = pd.MultiIndex.from_frame(table[KEYS]).is_monotonic_increasing
    return table if ordered else table.sort_values(KEYS), aside.assign(reason="")


def drop(table: Table, first: dict[int, float], limit: float) -> tuple[Table, dict[str, str]]:
    if first:
        table = table[table[ORDER] >= table[FILE].map(first).fillna(-np.inf)]
    values = table[sensors(columns(table))]
    missing, constant = values.isna().mean().fillna(1), values.min() == values.max()
    dropped = {name: reason for name in values.columns if (reason := why_dropped(missing[name], constant[name], limit))}
    return table.drop(columns=list(dropped)), dropped


def fill(table: Table, method: str) -> Table:
    holed = [name for name in sensors(columns(table)) if method != "none" and table[name].hasnans]
    if not holed:
        return table
    values, part = table[holed], table.groupby(RUN_KEYS, sort=False).ngroup()
    if method == "interpolate":
        order = table[ORDER].astype("float64")
        when = values.notna().mul(order, axis=0).where(values.notna()).groupby(part)
        before, after, start, end = (
            values.groupby(part).ffill(),
            values.groupby(part).bfill(),
            when.ffill(),
            when.bfill(),
        )
        filled = values.fillna(
            (before + (after - before) * start.rsub(order, axis=0) / (end - start)).fillna(before).fillna(after)
        )
    else:
        filled = values.fillna(values.groupby(part).transform("median") if method == "run_median" else values.median())
    masks = (values.isna() & filled.notna()).add_prefix(MASK)
    return pd.concat([table.assign(**{name: filled[name] for name in holed}), masks], axis=1)


def aggregate(table: Table) -> Table:
    names, condition = sensors(columns(table)), table[CONDITION]
    masked = [name for name in names if MASK + name in table]
    masks = table[[MASK + name for name in masked]].set_axis(masked, axis=1)
    groups = table.groupby(CONDITION)[names]
    spread = groups.std()
    spread[masked] = table[masked].mask(masks).groupby(condition).std()
    filled = masks.groupby(condition).sum().reindex(columns=names, fill_value=0)
    facts = {"cells": groups.count(), "filled": filled, "mean": groups.mean(), "sd": spread}
    return (
        pd.concat({name: wide.stack() for name, wide in facts.items()}, axis=1)
        .rename_axis([CONDITION, "sensor"])
        .reset_index()
    )


def explain(table: Table) -> str:
    return "pandas runs each step at once, and has no plan.\n"
