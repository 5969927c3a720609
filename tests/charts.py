"""What a chart shows once it is rendered."""

from xml.etree import ElementTree

import numpy as np
import polars as pl
import vl_convert
from scipy.special import expit


class Picture:
    def __init__(self, chart):
        self.spec = chart.to_dict()
        self._root = ElementTree.fromstring(vl_convert.vegalite_to_svg(self.spec))

    @property
    def texts(self):
        return ["".join(node.itertext()) for node in self._root.iterfind(".//{*}text")]

    @property
    def font_sizes(self):
        return {
            "".join(node.itertext()): float(node.get("font-size")[:-2]) for node in self._root.iterfind(".//{*}text")
        }

    def marks(self, kind):
        groups = (node for node in self._root.iterfind(".//{*}g") if f"mark-{kind} role-mark" in node.get("class", ""))
        return [mark.attrib for group in groups for mark in group]

    def lines(self):
        """The data lines, which are thicker than guides."""
        return [mark for mark in self.marks("line") if float(mark["stroke-width"]) > 2]


def rare_cohort(n, intercept, slope=1.8, seed=0):
    """`p` is the true risk, and `q` a worse one that is too high."""
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, n))
    p, q = expit(intercept + slope * x), expit(intercept + 0.6 + slope * (0.8 * x + 0.6 * noise))
    return pl.DataFrame({"y": rng.random(n) < p, "p": p, "q": q, "g": rng.choice(list("abc"), n)})


def vertices(line):
    return [tuple(map(float, point.split(","))) for point in line["d"][1:].split("L")]
