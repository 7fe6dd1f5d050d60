"""Selection of a decoder's L2 penalty by cross-validation between groups of its training tokens.

The held-out log-likelihood is expanded to second order about chance, where it has a closed form for every candidate.
Selection therefore fits no additional decoder.
"""

import numpy as np

C_CANDIDATES = np.logspace(-6, 1, 15)
MIN_GAIN_NATS = 0.25
"""For each class, over all training tokens. A smaller gain is sampling error, and selects the strongest penalty."""


def select_c(gradients: np.ndarray, group_sizes: np.ndarray, curvature: np.ndarray) -> float:
    """Return the candidate with the highest expected held-out log-likelihood.

    `gradients` is [groups, classes, width]: each group's summed log-likelihood gradient at chance, on decorrelated
    features. `curvature` is [classes, width], per token.
    """
    token_count = float(group_sizes.sum())
    squared_sum = gradients.sum(0).ravel() ** 2
    # Products between different groups estimate the squared gradient without its sampling error.
    cross_products = squared_sum - np.square(gradients).sum(0).ravel()
    signal = cross_products / (token_count**2 - float(np.square(group_sizes).sum()))
    cost = curvature.ravel() * squared_sum / (2 * token_count**2)
    step_sizes = 1 / (curvature.ravel() + (1 / (C_CANDIDATES * token_count)).astype(curvature.dtype)[:, None])
    gains = (step_sizes * (signal - cost * step_sizes)).sum(1)
    has_gain = token_count * gains.max() > MIN_GAIN_NATS * len(curvature)
    return float(C_CANDIDATES[gains.argmax() if has_gain else 0])
