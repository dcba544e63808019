"""Predict each tag from the others and from the past, and keep what the prediction misses."""

import numpy as np

from scripts.plant.model.arrays import Floats, Ints, Mask

PREDICTORS = 12
MIN_GAIN = 12  # in −n·ln(RSS ratio), which is χ² with one degree of freedom for a useless predictor
ROWS_PER_PREDICTOR = 10
UNUSED = -1


def previous(values: Floats) -> Floats:
    return np.vstack([np.full((1, values.shape[1]), np.nan), values[:-1]])


def select(gram: Floats, rows: int, allowed: Mask, most: int) -> Ints:
    """Forward selection for all tags at once, each starting from its own previous value.

    `gram` is the cross product of the k current values and the k previous ones; `allowed` is tags by those.
    """
    tags = np.arange(len(allowed))
    total = np.diag(gram)
    covariance, variance, unexplained = gram[tags].copy(), np.tile(total, (len(tags), 1)), total[tags].copy()
    choice, improving = tags + len(tags), np.ones(len(tags), bool)
    directions: list[Floats] = []
    chosen = []
    for step in range(most + 1):
        if step:
            gain = np.where(allowed & (variance > 1e-9 * total), covariance**2 / np.maximum(variance, 1e-300), 0)
            choice = gain.argmax(axis=1)
            improving &= gain[tags, choice] > unexplained * -np.expm1(-MIN_GAIN / rows)
        # Sweep the chosen column out of every other, as a step of Cholesky's method does.
        weight = improving / np.sqrt(np.maximum(variance[tags, choice], 1e-12))
        direction = (gram[choice] - sum(old * old[tags, choice][:, None] for old in directions)) * weight[:, None]
        explained = covariance[tags, choice] * weight
        covariance -= direction * explained[:, None]
        variance -= direction**2
        unexplained -= explained**2
        directions.append(direction)
        chosen.append(np.where(improving, choice, UNUSED))
    return np.array(chosen).T


def misses(features: Floats, chosen: Ints, quiet: Mask) -> Floats:
    """Studentised residuals of each tag's fit on quiet rows. NaN where it or a predictor was not measured."""
    rows, tags = len(features), len(chosen)
    padded = np.c_[features, np.ones(rows), np.zeros(rows)].T  # the zeros are column UNUSED
    design, target = padded[np.c_[chosen, np.full(tags, -2)]], padded[:tags]
    known = ~np.isnan(design).any(axis=1) & ~np.isnan(target)
    fitted = known & quiet
    design, target = np.nan_to_num(design), np.nan_to_num(target)
    weighted = design * fitted[:, None]
    inverse = np.linalg.inv(weighted @ design.transpose(0, 2, 1) + 1e-8 * np.eye(design.shape[1]))
    residual = target - ((inverse @ (weighted @ target[..., None])) * design).sum(axis=1)
    leverage = ((inverse @ design) * design).sum(axis=1)
    spread = np.sqrt(np.maximum(np.where(fitted, 1 - leverage, 1 + leverage), 0.05))
    enough = fitted.sum(axis=1, keepdims=True) >= 3 * (chosen != UNUSED).sum(axis=1, keepdims=True) + 10
    return np.where(known & enough, residual / spread, np.nan).T


def residuals(values: Floats, quiet: Mask) -> Floats:
    """Two columns for each tag: its miss when predicted from the past, and from the present as well.

    The first sees a tag that does something new. The second sees two tags that stop moving together.
    """
    tags = values.shape[1]
    known = ~np.isnan(values)
    present = known.mean(axis=1) > 0.5
    usable = quiet & present & np.r_[False, present[:-1]]
    # Holes are bridged only to choose the predictors. Fits and residuals use measured cells alone.
    row = np.arange(len(values))
    bridged = np.column_stack(
        [np.interp(row, row[has], column[has]) for column, has in zip(values.T, known.T, strict=True)]
    )
    sample = np.c_[bridged, previous(bridged)][usable]
    if len(sample) < ROWS_PER_PREDICTOR:
        return np.full((len(values), 2 * tags), np.nan)
    sample -= sample.mean(axis=0)
    gram, most = sample.T @ sample, min(PREDICTORS, len(sample) // ROWS_PER_PREDICTOR)
    # A predictor's holes would blind the tag that it predicts.
    allowed = np.tile(known[present].mean(axis=0) > 0.9, (tags, 2)) & ~np.eye(tags, 2 * tags, dtype=bool)
    from_past = select(gram, len(sample), allowed & (np.arange(2 * tags) >= tags), most)
    from_present = select(gram, len(sample), allowed, most // 2)
    # With each current value goes its previous one, since a controller ties changes together rather than levels.
    partners = np.where((from_present != UNUSED) & (from_present < tags), from_present + tags, UNUSED)
    partners[(partners[:, :, None] == from_present[:, None, :]).any(axis=2)] = UNUSED
    features = np.c_[values, previous(values)]
    return np.hstack([misses(features, from_past, quiet), misses(features, np.c_[from_present, partners], quiet)])
