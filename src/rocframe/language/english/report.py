"""Everything that a report or a check says, in English."""

UNSPACED = None

PHRASES = {
    # Joining
    "space": " ",
    "comma": ", ",
    "and": " and ",
    "interval": "{estimate} ({level} CI {low} to {high}{p})",
    "or": " or ",
    "semicolon": "; ",
    "p": "p {relation} {value}",
    "at horizon": "{model} at time {horizon}",
    "span": "{low} to {high}",
    "missing level": "missing",
    "other levels": "other levels",
    "level of": "{name}: {level}",
    "at or above": "at or above",
    "at or below": "at or below",
    "withheld": "withheld: it would single out fewer than {min_rows} observations",
    # The results paragraph
    "cohort": "The analysis included {n} observations, {n_pos} with the outcome and {n_neg} without.",
    "cohort timed": "The analysis included {n} observations.",
    "by horizon": "By time {horizon}, {n_pos} had had the event and {n_censored} had been censored.",
    "by horizon competing": (
        "By time {horizon}, {n_pos} had had the event, {n_competing} had had a competing event and {n_censored} had "
        "been censored."
    ),
    "cohort of": "For {subject}, {sentence}",
    "clusters": "They came from {n_clusters} clusters.",
    "n_missing": "A further {n_missing} with missing values were left out.",
    "n_withheld": (
        "Another {n_withheld} were left out because their figures would have rested on fewer than {min_rows} "
        "observations (see min_rows=)."
    ),
    "competing all": "Those with a competing event count as controls, since they cannot go on to have the event.",
    "competing event_free": "Those with a competing event by the horizon are neither cases nor controls.",
    "weighted": "All estimates are weighted by {name}; the counts of observations are not.",
    "lower scores": "Lower values of {models} indicate the outcome, so a value at or below a threshold tests positive.",
    "merged": "Levels of {variables} that would have singled out fewer than {min_rows} observations were merged.",
    "shared rows": (
        "The figures for separate levels, and those pooled from them, use only the observations that have every "
        "model's score."
    ),
    "own rows": "The models have scores for different observations, so each is drawn on its own.",
    "auc above": "The AUC of {subject} was {auc}, better than chance ({p}).",
    "auc below": "The AUC of {subject} was {auc}, worse than chance ({p}).",
    "auc unclear": "The AUC of {subject} was {auc}, which these data cannot tell from chance ({p}).",
    "auc untested": "The AUC of {subject} was {auc}.",
    "auc undefined": "The AUC of {subject} could not be estimated.",
    "higher": "The AUC of {subject} was higher than that of {reference}, with a difference of {difference}.",
    "lower": "The AUC of {subject} was lower than that of {reference}, with a difference of {difference}.",
    "no difference shown": (
        "The difference in AUC between {subject} and {reference} was {difference} and not statistically significant "
        "({p}), which does not rule out a difference within that interval."
    ),
    "adjusted": "Holm-adjusted {p}",
    "compared on": "The models were compared on the observations that have every model's score.",
    "given cutoff": (
        "At the given threshold of {threshold} (positive {side} it), {subject} had a sensitivity of {sensitivity} and "
        "a specificity of {specificity}."
    ),
    "chosen cutoff": (
        "At a threshold of {threshold} (positive {side} it), chosen on the same data to maximise Youden's index and so "
        "likely to be optimistic, {subject} had a sensitivity of {sensitivity} and a specificity of {specificity}."
    ),
    "yes or no cutoff": (
        "As a test with two results, of which {threshold} is the positive one, {subject} had a sensitivity of "
        "{sensitivity} and a specificity of {specificity}."
    ),
    "given withheld": (
        "The figures of {subject} at the given threshold of {threshold} are withheld, since they would single out "
        "fewer than {min_rows} observations."
    ),
    "chosen withheld": (
        "The best threshold of {subject} is withheld, since it would single out fewer than {min_rows} observations."
    ),
    "yes or no withheld": (
        "The sensitivity and specificity of {subject} are withheld, since they would single out fewer than {min_rows} "
        "observations."
    ),
    "no cutoff": "No threshold of {subject} did better than calling everyone negative.",
    "limited": (
        "With specificity held at {least} or more, its sensitivity was {sensitivity}, at a threshold of {threshold} "
        "chosen on the same data."
    ),
    "limited withheld": (
        "Its sensitivity with specificity at {least} or more is withheld, since beside the other figures it would "
        "single out fewer than {min_rows} observations."
    ),
    "not limited": "No threshold found a positive with specificity at {least} or more.",
    "calibration": "Its calibration slope was {slope}, and the ratio of observed to expected events was {ratio}.",
    "no slope": "Its ratio of observed to expected events was {ratio}; its calibration slope could not be estimated.",
    "useful": (
        "Its net benefit exceeded that of both treating all and treating none, by more than chance would explain, at "
        "threshold risks of {spans}."
    ),
    "not useful": "These data do not establish a net benefit over both treating all and treating none.",
    "heterogeneous": "Its AUC varied with {variable} (heterogeneity {p}).",
    "not heterogeneous": (
        "Its AUC did not vary significantly with {variables}, although some variation cannot be ruled out."
    ),
    "variable": "{variable} (heterogeneity {p})",
    "weak level": "Where {variable} was {level}, its AUC was {auc}, lower than in the remaining observations ({p}).",
    "more weak levels": "It was lower in further subgroups too (see the table).",
    "pooled": "Pooled with random effects over the {n_groups} levels of {over}, its AUC was {auc}.",
    "partly pooled": (
        "Pooled with random effects over {n_groups} of the {total} levels of {over} (it could not be estimated in the "
        "rest), its AUC was {auc}."
    ),
    "not pooled": "Its AUC could be estimated in {n_groups} of the {total} levels of {over}, too few to pool.",
    "predicted": "The prediction interval for a new level of {over} was {span}.",
    # Sections, each with one plain sentence
    "title": "Model validation report",
    "text": "Results",
    "section checks": "Checks",
    "about checks": "These are automatic checks for common mistakes; resolve any warning or error before publishing.",
    "no findings": "The automatic checks for common mistakes found nothing.",
    "section cohort": "Cohort",
    "about cohort": "These are the numbers of observations that each model was judged on.",
    "section auc": "Discrimination",
    "about auc": (
        "The AUC is how often someone with the outcome scores as riskier than someone without it: 0.5 is a coin "
        "toss, 1 is perfect, and the better the model, the nearer its curve comes to the top left corner."
    ),
    "about time": (
        "Here the outcome is the event by the horizon. Concordance asks instead whether those who have it sooner score "
        "as riskier, and also counts events up to the horizon only."
    ),
    "section compare": "Comparison of models",
    "about compare": "If the interval of a difference includes 0, these data do not show which model ranks better.",
    "section cutoff": "Cutoffs",
    "about cutoff": (
        "At a threshold, sensitivity is the share of those with the outcome who are flagged, specificity the share "
        "of the others who are not, and the predictive values how often a flag (PPV) or its absence (NPV) is right."
    ),
    "section limit": "Sensitivity with few false alarms",
    "about limit": (
        "This is the largest share of those with the outcome that can be found with a specificity of {least} or more."
    ),
    "section precision": "Precision and recall",
    "about precision": (
        "As the model flags more of those with the outcome (recall), the curve shows the share of its flags that are "
        "right (precision); a useless model stays level with the prevalence."
    ),
    "section calibration": "Calibration",
    "about calibration": (
        "If the predicted risks are right, the curve follows the diagonal, the slope and observed / expected are 1 "
        "and the intercept is 0; a curve below the diagonal means that the risks are too high."
    ),
    "section dca": "Decision curve",
    "about dca": (
        "For someone who would act at a given risk, the highest line is the best policy, so a model helps only where "
        "it is above both treating everyone and treating no one. Any thresholds listed are those at which the "
        "confidence limits bear that out."
    ),
    "section distribution": "Spread of the scores",
    "about distribution": "The less the two histograms overlap, the better the model tells the two outcomes apart.",
    "section subgroups": "Subgroups",
    "about subgroups": (
        "Each row is the AUC in one subgroup with its uncertainty, and a small adjusted p means that it differs from "
        "everyone else's by more than chance would explain."
    ),
    "section pooled": "Pooling",
    "about pooled": (
        "The diamond is the typical AUC across the levels of {over}. With three or more, the row below it is the range "
        "to expect in a new one."
    ),
    "section methods": "Methods",
    # The methods note
    "method version": "The analysis used rocframe {version}.",
    "method basics": (
        "The AUC is the Mann-Whitney statistic, with ties counting one half. Each model was judged on its own complete "
        "observations, and comparisons used those complete for all the models. A score equal to a threshold tests "
        "positive. Intervals are at the {level} level and tests are two-sided."
    ),
    "method auto": (
        "The interval of the AUC uses DeLong's variance on the logit scale, widened to Newcombe's score interval "
        "where data are few. Proportions have Wilson intervals, and other figures intervals from their influence "
        "values."
    ),
    "method bootstrap": "Intervals are percentile bootstrap intervals, from {n_boot} replicates with seed {seed}.",
    "method bca": (
        "Intervals are bias-corrected and accelerated bootstrap intervals, from {n_boot} replicates with seed {seed}."
    ),
    "method cutoff": (
        "Intervals at a threshold take it as fixed, even where it was chosen on the same data. A threshold is printed "
        "with enough digits to flag the same observations as the exact one."
    ),
    "method differences": "Differences in AUC use DeLong's test, or the MOVER interval where data are few.",
    "method compare": "Models were compared on the same observations, with Holm's adjustment.",
    "method subgroups": (
        "Each subgroup was compared with the remaining observations, with Holm's adjustment, and each variable's "
        "levels with one another by an F test of heterogeneity."
    ),
    "method precision": "Average precision is the step sum over the precision-recall curve.",
    "method calibration": (
        "The calibration intercept (with the slope fixed at 1) and slope come from logistic regression on the logit "
        "of the risk, and the curve and ICI from a restricted cubic spline of it with four knots."
    ),
    "method dca": (
        "Net benefit follows Vickers and Elkin{estimator}{interval}. A range of thresholds is reported only if, at "
        "each step of 0.01 in it, the pointwise lower limits against both treating all and treating none exceed 0."
    ),
    "method dca time": ", on {name} estimates of risk",
    "method dca auto": ", with the MOVER interval on Wilson limits",
    "method pooled": (
        "The levels of {over} were pooled by random effects (REML, Hartung-Knapp), the AUC on the logit scale."
    ),
    "method weights": "Estimates use sampling weights, and intervals the effective sample size.",
    "method counts": "Rows were counted as many times as their frequency counts.",
    "method cluster": "Uncertainty allows for clustering, by Obuchowski's variance or by resampling whole clusters.",
    "method time": (
        "The AUC is cumulative/dynamic: cases had the event by the horizon. Censoring was handled by inverse "
        "probability weights from a Kaplan-Meier curve, whose estimation the intervals allow for."
    ),
    "method no competing": "Concordance is Harrell's C, for events up to the horizon.",
    "method competing all": (
        "Other events were treated as competing risks, not as censoring, and those who had one are controls. "
        "Concordance is Wolbers's C for competing risks, without censoring weights, for events up to the horizon."
    ),
    "method competing event_free": (
        "Other events were treated as competing risks, and those who had one by the horizon are not controls. "
        "Concordance is the cause-specific C, which compares them with earlier events only, for events up to the "
        "horizon."
    ),
    "method min_rows": (
        "So that nobody can be singled out, each level, bin and step of a curve rests on {min_rows} or more "
        "observations. AUCs and other summary figures come from the exact scores."
    ),
    # Findings
    "undefined": "The AUC cannot be computed, because one class has no usable rows. Check positive= and your filters.",
    "auc_below_half": (
        "The AUC is {value}, below 0.5. The labels or the direction may be reversed: check positive= and direction=."
    ),
    "auc_too_high": (
        "The AUC is {value}, above 0.99, which is rare without leakage. Check that no input reveals the outcome and "
        "that these rows were not trained on."
    ),
    "feature_leakage": (
        "The feature {name} alone nearly decides the outcome (AUC {value}), which suggests leakage. Check that it is "
        "known before the outcome is."
    ),
    "hard_predictions": (
        "The score has {value} distinct values at most, like hard 0/1 predictions, so its curve is one point. Pass "
        "the model's probabilities or scores instead."
    ),
    "cluster_overlap": (
        "{value} units of {name} appear in more than one split, so the model is tested on units that it has seen. "
        "Split by unit."
    ),
    "date_overlap": (
        "The splits overlap in {name}: {value} of the rows fall within another split's period. If the model is to "
        "predict the future, test it on later data than it was trained on."
    ),
    "splits_pooled": "These checks pool all {value} splits. Report performance on the test rows alone.",
    "rare_positives": (
        "Positives are rare ({value}), so the AUC can flatter. Read average precision ({precision}) and false alarms "
        "too: finding 80% of the positives costs {alarms} per 1,000 tested."
    ),
    "rare_positives briefly": (
        "Positives are rare ({value}), so the AUC can flatter. Read average precision and false alarms too."
    ),
    "few_events": (
        "The smaller class has only {value} rows, too few events for a precise result: the interval of the AUC is "
        "{span}. Aim for 100 or more, and report the interval."
    ),
    "miscalibration": (
        "The risks are miscalibrated: observed / expected is {ratio} and the calibration slope is {slope}, where "
        "both should be 1. Recalibrate before using them as probabilities."
    ),
    "certain_and_wrong": (
        "Some risks of exactly 0 or 1 are wrong, so the calibration is poor (observed / expected is {value}). "
        "Recalibrate, or keep the risks off 0 and 1."
    ),
    "not_probabilities": (
        "Calibration and net benefit were not judged. They need a probability of the outcome, from 0 to 1, and under "
        "time= one horizon and controls='all'. Divide a percentage by 100; recalibrate any other score."
    ),
    "weak_subgroup": (
        "The AUC is {value} in the subgroup where {name} is {level}, lower than in the remaining rows by {gap} "
        "(adjusted {p}). Report it, and find out why before using the model there."
    ),
    "missing_data": (
        "{value} of the rows have missing values and were left out. If they differ from the rest the results are "
        "biased: find out why they are missing."
    ),
}
