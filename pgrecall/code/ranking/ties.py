"""Evidence that passages pass to each other once each has a chance: a fault is often next to where it shows."""

import numpy as np

from pgrecall.code.ranking.passage_signals import PassageTable
from pgrecall.search.scoring import Floats, Signals


def tie_signals(reading: PassageTable, share: Floats, of_file: Floats) -> Signals:
    """`share` is each passage's of its file, and `of_file` that file's chance."""
    text, chance = reading.text, share * of_file
    names, name_of, definers = text.names
    user, used = text.uses(np.ones(text.passages, bool))
    user, used = np.divmod(np.unique(user * len(names) + used), len(names))
    # One of many names that a function uses says little, and so does a name that many use or define.
    passed = np.bincount(used, chance[user] / np.sqrt(np.bincount(user)[user]), len(names))
    called = passed / np.sqrt(definers * np.maximum(np.bincount(used, minlength=len(names)), 1))

    of_function = chance * reading.signals["function"]
    namesakes = (np.bincount(name_of, of_function)[name_of] - of_function) / definers[name_of] * (text.name > 0)
    _, family, sizes = np.unique(text.source_of << 32 | text.parent, return_inverse=True, return_counts=True)
    siblings = (np.bincount(family, share)[family] - share) / np.sqrt(sizes[family]) * (text.parent > 0)
    scaled = {
        "called_by_likely": 100 * called[name_of],
        "likely_namesake": 100 * namesakes,
        "likely_class": 30 * siblings,
    }
    return {name: np.log1p(np.maximum(values, 0)) / 2 for name, values in scaled.items()}
