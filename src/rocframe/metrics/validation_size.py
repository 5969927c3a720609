"""The rows needed for an external validation, by the criteria of Riley and others (Stat Med 2021)."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rocframe.core.arrays import Array
from rocframe.inference.links import expit, logit

_NODES = np.linspace(-8, 8, 4001)
_MASSES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


@dataclass(frozen=True)
class Risks:
    """The distribution of a well calibrated model's linear predictor, as values and their probabilities."""

    values: Array
    masses: Array

    @staticmethod
    def normal(mean: float, sd: float) -> "Risks":
        return Risks(mean + sd * _NODES, _MASSES)

    @staticmethod
    def of_auc(auc: float, prevalence: float) -> "Risks":
        """Normal in each class with one variance, which for right risks is also the gap between the means."""
        sd, centre = math.sqrt(2) * NormalDist().inv_cdf(auc), logit(np.array(prevalence))
        values = [centre + side * sd**2 / 2 + sd * _NODES for side in (1, -1)]
        return Risks(np.concatenate(values), np.concatenate([prevalence * _MASSES, (1 - prevalence) * _MASSES]))

    def rates(self, threshold: float) -> tuple[float, float]:
        """The sensitivity and the specificity at a threshold risk."""
        risks = expit(self.values)
        sensitivity = np.average(risks >= threshold, weights=self.masses * risks)
        return float(sensitivity), float(np.average(risks < threshold, weights=self.masses * (1 - risks)))


def for_oe_ratio(prevalence: float, width: float, z: float) -> float:
    """The standard error of log O:E is rounded up to four decimals, which gives the digits of pmvalsampsize."""
    se = math.ceil(1e4 * math.asinh(width / 2) / z) / 1e4
    return (1 - prevalence) / (prevalence * se**2)


def for_slope(risks: Risks, width: float, z: float) -> float:
    weights = risks.masses * expit(risks.values) * expit(-risks.values)
    information = (weights * (risks.values - np.average(risks.values, weights=weights)) ** 2).sum()
    return float((2 * z / width) ** 2 / information)


def for_auc(auc: float, prevalence: float, width: float, z: float) -> float:
    """The root of a quadratic in n, from Newcombe's (2006) variance."""
    dependence = (1 - auc) / (2 - auc) + auc / (1 + auc)
    scale = auc * (1 - auc) * (2 * z / width) ** 2 / (prevalence * (1 - prevalence))
    return scale * dependence / 4 + math.sqrt((scale * dependence / 4) ** 2 + scale * (1 - dependence))


def for_net_benefit(rates: tuple[float, float], prevalence: float, threshold: float, width: float, z: float) -> float:
    """For net benefit divided by the prevalence, whose variance is that of Marsh, Janes and Pepe (Biometrics 2020)."""
    (sensitivity, specificity), others = rates, 1 - prevalence
    w = others / prevalence * threshold / (1 - threshold)
    variance = sensitivity * (1 - sensitivity) / prevalence + w**2 * specificity * (1 - specificity) / others
    return (variance + (w * (1 - specificity)) ** 2 / (prevalence * others)) * (2 * z / width) ** 2
