"""Categorical columns by way of their codes, which is several times quicker than grouping by their text."""

import numpy as np
import polars as pl


def occurrences(texts: pl.Series) -> dict[str, int]:
    """In the order of the texts, and without null."""
    codes = texts.drop_nulls().to_physical().to_numpy()
    if len(codes) and codes.min() == codes.max():  # as a status mostly is, and where counting is slowest
        return {texts.drop_nulls()[0]: len(codes)}
    counts = np.bincount(codes)
    distinct = _with_codes(np.flatnonzero(counts))
    return dict(zip(distinct, counts[distinct.to_physical()].tolist(), strict=True))


def renumbered(codes: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """As narrow places among their own sorted texts. Polars' codes depend on what else the process has read."""
    counts = np.bincount(codes)
    distinct = _with_codes(np.flatnonzero(counts))
    places = np.zeros(len(counts), np.min_scalar_type(len(distinct)))
    places[distinct.to_physical()] = np.arange(len(distinct))
    return places.take(codes), distinct.to_list()


def _with_codes(codes: np.ndarray) -> pl.Series:
    texts = pl.Series(codes.astype(np.uint32)).cat.to(pl.Categorical())
    return texts.sort() if len(texts) > 1 else texts
