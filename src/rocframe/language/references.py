"""The papers that a report's methods cite."""

REFERENCES = {
    "aalen": (
        "Aalen OO, Johansen S. An empirical transition matrix for non-homogeneous Markov chains based on censored "
        "observations. Scand J Stat 1978;5:141-50."
    ),
    "austin": (
        "Austin PC, Steyerberg EW. The Integrated Calibration Index (ICI) and related metrics for quantifying the "
        "calibration of logistic regression models. Stat Med 2019;38:4051-65."
    ),
    "barnard": (
        "Barnard J, Rubin DB. Small-sample degrees of freedom with multiple imputation. Biometrika 1999;86:948-55."
    ),
    "blanche": (
        "Blanche P, Dartigues JF, Jacqmin-Gadda H. Estimating and comparing time-dependent areas under receiver "
        "operating characteristic curves for censored event times with competing risks. Stat Med 2013;32:5381-97."
    ),
    "breslow": (
        "Breslow NE, Clayton DG. Approximate inference in generalized linear mixed models. J Am Stat Assoc "
        "1993;88:9-25."
    ),
    "delong": (
        "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated receiver operating "
        "characteristic curves: a nonparametric approach. Biometrics 1988;44:837-45."
    ),
    "efron": "Efron B, Tibshirani RJ. An Introduction to the Bootstrap. New York: Chapman & Hall; 1993.",
    "fay": (
        "Fay MP, Feuer EJ. Confidence intervals for directly standardized rates: a method based on the gamma "
        "distribution. Stat Med 1997;16:791-801."
    ),
    "harrell": (
        "Harrell FE, Lee KL, Mark DB. Multivariable prognostic models: issues in developing models, evaluating "
        "assumptions and adequacy, and measuring and reducing errors. Stat Med 1996;15:361-87."
    ),
    "higgins": (
        "Higgins JPT, Thompson SG, Spiegelhalter DJ. A re-evaluation of random-effects meta-analysis. J R Stat Soc Ser "
        "A 2009;172:137-59."
    ),
    "holm": "Holm S. A simple sequentially rejective multiple test procedure. Scand J Stat 1979;6:65-70.",
    "knapp": (
        "Knapp G, Hartung J. Improved tests for a random effects meta-regression with a single covariate. Stat Med "
        "2003;22:2693-710."
    ),
    "ledell": (
        "LeDell E, Petersen M, van der Laan M. Computationally efficient confidence intervals for cross-validated area "
        "under the ROC curve estimates. Electron J Stat 2015;9:1583-607."
    ),
    "nadeau": "Nadeau C, Bengio Y. Inference for the generalization error. Mach Learn 2003;52:239-81.",
    "newcombe": (
        "Newcombe RG. Confidence intervals for an effect size measure based on the Mann-Whitney statistic. Part 2: "
        "asymptotic methods and evaluation. Stat Med 2006;25:559-73."
    ),
    "obuchowski": "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. Biometrics 1997;53:567-78.",
    "propagation": (
        "Newcombe RG. Propagating imprecision: combining confidence intervals from independent sources. Commun Stat "
        "Theory Methods 2011."
    ),
    "rao": "Rao JNK, Wu CFJ. Resampling inference with complex survey data. J Am Stat Assoc 1988;83:231-41.",
    "rubin": "Rubin DB. Multiple Imputation for Nonresponse in Surveys. New York: Wiley; 1987.",
    "tripod": (
        "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement: updated guidance for reporting clinical "
        "prediction models that use regression or machine learning methods. BMJ 2024;385:e078378."
    ),
    "van_calster": (
        "Van Calster B, McLernon DJ, van Smeden M, Wynants L, Steyerberg EW. Calibration: the Achilles heel of "
        "predictive analytics. BMC Med 2019;17:230."
    ),
    "vickers": (
        "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction models. Med Decis "
        "Making 2006;26:565-74."
    ),
    "wilson": (
        "Wilson EB. Probable inference, the law of succession, and statistical inference. J Am Stat Assoc "
        "1927;22:209-12."
    ),
    "wolbers": (
        "Wolbers M, Blanche P, Koller MT, Witteman JCM, Gerds TA. Concordance for prognostic models with competing "
        "risks. Biostatistics 2014;15:526-39."
    ),
    "zou": (
        "Zou GY, Donner A. Construction of confidence limits about effect measures: a general approach. Stat Med "
        "2008;27:1693-702."
    ),
}


class Citations:
    """Numbers the references in the order in which they are first cited."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def __getitem__(self, key: str) -> str:
        return f"[{self._numbers.setdefault(key, len(self._numbers) + 1)}]"

    def listed(self) -> list[str]:
        return [REFERENCES[key] for key in self._numbers]
