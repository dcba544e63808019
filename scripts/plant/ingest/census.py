"""Count each tag's numbers and words as a file is decoded, so that the contract can tell which tags are states."""

import polars as pl

from scripts.plant.model.headers import Header
from scripts.plant.model.states import MAX_STATES, is_word


def count_values(readings: pl.DataFrame, header: Header) -> None:
    value = pl.col("value")
    by_tag = readings.group_by("tag").agg(numbers=value.count(), zeros=(value == 0).sum(), ones=(value == 1).sum())
    for tag, numbers, zeros, ones in by_tag.drop_nulls().cast({"tag": pl.String}).sort("tag").iter_rows():
        header.numbers[tag] = header.numbers.get(tag, 0) + numbers
        for counts, count in [(header.zeros, zeros), (header.ones, ones)]:
            if count:
                counts[tag] = counts.get(tag, 0) + count
    if not readings["value_text"].count():
        return
    texts = readings.filter(pl.col("value").is_null(), pl.col("fault").is_null()).select("tag", "value_text")
    counted = texts.drop_nulls().group_by("tag", "value_text", maintain_order=True).len()
    words = counted.filter(is_word(pl.col("value_text"))).group_by("tag", maintain_order=True).head(MAX_STATES + 1)
    for tag, word, count in words.iter_rows():
        own = header.words.setdefault(tag, {})
        if word in own or len(own) <= MAX_STATES:  # one more than the limit shows that it was passed
            own[word] = own.get(word, 0) + count
