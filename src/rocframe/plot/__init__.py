"""Altair charts of the verbs' results.

Each function takes a tidy result of any frame kind, also after filtering, sorting or joining, and draws its
groups and models in row order. The charts are ordinary ones: layer, concatenate, restyle and save them.
"""

from rocframe.plot.curves import curve
from rocframe.plot.decision import dca
from rocframe.plot.forest import auc

__all__ = ["auc", "curve", "dca"]
