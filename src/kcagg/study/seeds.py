"""Random streams that depend on what they are for, and on nothing else."""

import hashlib
import json


def derive_seed(
    seed: int, dataset: str, replicate: int | None, stage: str, m: int | None = None
) -> int:
    """Return the 31-bit seed of one stream of the study.

    No stream depends on the core count, the order of jobs, the blocks or what else is configured.
    ``replicate`` is None for a stream that all replicates share. The study's stages are ``data``,
    ``test``, ``halves``, ``cross_fit``, ``machines:<family>``, ``subset``, ``folds`` and, with an
    ``m``, ``projection``.

    >>> derive_seed(2022, "model1", 0, "projection", 2) == derive_seed(2022, "model1", 0, "folds")
    False
    """
    key = json.dumps([seed, dataset, replicate, stage, m]).encode()
    return int.from_bytes(hashlib.sha256(key).digest()[:4]) >> 1
