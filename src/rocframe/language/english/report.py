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
    "time": "time {time}",
    "time in": "{time} {unit}",
    "horizon in": "Horizon ({unit})",
    "at horizon": "{model} at {horizon}",
    "span": "{low} to {high}",
    "one horizon": "The horizon is {horizon}.",
    "missing level": "missing",
    "other levels": "other levels",
    "level of": "{name}: {level}",
    "adjusted": "Holm-adjusted {p}",
    "withheld": "withheld: it would single out fewer than {min_rows} {t[units]}",
    # The document
    "title": "Model validation report",
    "text": "Results",
    "table": "Table {number}.",
    "figure": "Figure {number}.",
    "section findings": "Main findings",
    "section methods": "Methods",
    "section references": "References",
    "section added": "Further results",
    # Participants
    "section participants": "Participants",
    "cohort": "The analysis included {n} observations, {n_pos} with the outcome and {n_neg} without.",
    "cohort timed": "The analysis included {n} {t[units]}.",
    "by horizon": "By {horizon}, {n_pos} had had the event and {n_censored} had been censored.",
    "by horizon competing": (
        "By {horizon}, {n_pos} had had the event, {n_competing} had had a competing event and {n_censored} had been "
        "censored."
    ),
    "cohort of": "For {subject}, {sentence}",
    "clusters": "They came from {n_clusters} clusters.",
    "n_missing": "A further {n_missing} with missing values were left out.",
    "n_withheld": (
        "Another {n_withheld} were left out because their figures would have rested on fewer than {min_rows} "
        "{t[units]} (see min_rows=)."
    ),
    "competing all": "Those with a competing event count as controls, since they cannot go on to have the event.",
    "competing event_free": "Those with a competing event by the horizon are neither cases nor controls.",
    "weighted": "All estimates are weighted by {name}; the counts of {t[units]} are not.",
    "lower scores": "Lower values of {models} indicate the outcome.",
    "design strata": "The sample was stratified by {name}.",
    "design fold": "The scores are out-of-fold predictions from a cross-validation with {count} folds.",
    "design repeat": "The validation was repeated {count} times; the counts are those of one repeat.",
    "design imputation": "The results are pooled over {count} imputed data sets; the counts are those of one.",
    "table cohort": "The {t[units]} on which each model was judged.",
    # Discrimination
    "section discrimination": "Discrimination",
    "finding auc": "In {n} {t[units]} with {n_pos} {t[events]}, {subject} had an AUC of {auc}.",
    "finding auc again": "The AUC of {subject} was {auc}.",
    "best of": "Of the {count} models, {subject} had the highest AUC.",
    "auc": "The AUC of {subject} was {auc}.",
    "auc below": "That is worse than chance ({p}).",
    "auc unclear": "These data cannot tell that from chance ({p}).",
    "auc undefined": "The AUC of {subject} could not be estimated.",
    "concordance": "Its concordance up to the horizon was {concordance}.",
    "figure curve": (
        "ROC curves. Given one case with the outcome and one without, the AUC is how often the model ranks the first "
        "as riskier: 0.5 (the dashed grey line) is a coin toss, and 1 is perfect."
    ),
    "about marks": "Dots mark the thresholds that are reported.",
    "figure auc": "The AUC at each horizon, with its {level} confidence band.",
    "table discrimination": "Discrimination, with {level} confidence intervals.",
    # Comparison
    "section comparison": "Comparison of models",
    "higher": "The AUC of {subject} was higher than that of {reference}, with a difference of {difference}.",
    "lower": "The AUC of {subject} was lower than that of {reference}, with a difference of {difference}.",
    "no difference shown": (
        "The difference in AUC between {subject} and {reference} was {difference} and not statistically significant "
        "({p}), which does not rule out a difference within that interval."
    ),
    "compared on": "The models were compared on the {t[units]} that have every model's score.",
    "table compare": (
        "Differences in AUC, each model minus its reference. If an interval includes 0, these data do not show which "
        "model ranks better."
    ),
    # Calibration
    "section calibration": "Calibration",
    "calibration": (
        "For {subject}, the ratio of observed to expected {t[events]} was {ratio}, and the calibration slope was "
        "{slope}."
    ),
    "no slope": (
        "For {subject}, the ratio of observed to expected {t[events]} was {ratio}; the calibration slope could not be "
        "estimated."
    ),
    "miscalibrated": "Its risks were {faults}.",
    "finding miscalibrated": (
        "The risks of {subject} were {faults} (observed / expected {ratio}, calibration slope {slope})."
    ),
    "finding calibrated": (
        "The risks of {subject} showed no clear miscalibration: observed / expected was {ratio}, and the calibration "
        "slope {slope}."
    ),
    "too high": "too high on average",
    "too low": "too low on average",
    "too extreme": "too extreme",
    "too moderate": "too close together",
    "reversed": "in the wrong order",
    "figure calibration": (
        "Observed against predicted risk, with pointwise {level} confidence bands and, beneath, the spread of the "
        "risks. A curve below the diagonal means that the risks are too high."
    ),
    "figure calibration bins": (
        "Observed against predicted risk, with {level} confidence intervals and, beneath, the spread of the risks. The "
        "{t[events]} are too few for a curve, so the risks are grouped."
    ),
    "table summary": (
        "Calibration and overall accuracy, with {level} confidence intervals. If the risks are right, observed / "
        "expected and the slope are 1, and the intercept is 0. The ICI is the mean distance between the curve and the "
        "diagonal."
    ),
    # Utility
    "section utility": "Clinical utility",
    "useful": (
        "The net benefit of {subject} exceeded that of {t[strategies]}, by more than chance would explain, at "
        "threshold risks of {spans}."
    ),
    "not useful": "For {subject}, these data do not establish a net benefit over {t[strategies]}.",
    "figure dca": (
        "Decision curves, with pointwise {level} confidence bands. For someone who would act at a given risk, the "
        "highest line is the best policy."
    ),
    "own rows": "The models have scores for different {t[units]}, so each is drawn on its own.",
    # The operating point
    "section threshold": "At the threshold",
    "at or above": "positive at or above it",
    "at or below": "positive at or below it",
    "point threshold": "At the given threshold of {threshold} ({side})",
    "point found": "At a threshold of {threshold} ({side}), chosen on the same data {aim}",
    "point yes or no": "As a test with two results, of which {threshold} is the positive one",
    "aim specificity": "for a specificity of at least {target}",
    "aim fpr": "for a false positive rate of at most {target}",
    "aim tpr": "for a sensitivity of at least {target}",
    "aim top": "to flag at most {target} {t[units]}",
    "aim top share": "to flag at most {target} of the {t[units]}",
    "rates": "{point}, {subject} had a sensitivity of {sensitivity} and a specificity of {specificity}.",
    "predictive values": "Its positive predictive value was {ppv}, and its negative predictive value {npv}.",
    "at prevalence": "At a prevalence of {prevalence}, {sentence}",
    "given withheld": (
        "The figures of {subject} at the given threshold of {threshold} are withheld, since they would single out "
        "fewer than {min_rows} {t[units]}."
    ),
    "found withheld": (
        "The threshold of {subject} {aim} is withheld, since it would single out fewer than {min_rows} {t[units]}."
    ),
    "yes or no withheld": (
        "The sensitivity and specificity of {subject} are withheld, since they would single out fewer than {min_rows} "
        "{t[units]}."
    ),
    "not found": "The only threshold of {subject} {aim} flags nobody.",
    "table two by two": "Two-by-two table: the result at the threshold against the outcome.",
    "weighted cells": "The cells are weighted sums, not counts.",
    "table metrics": (
        "Performance at the threshold, with {level} confidence intervals. PPV and NPV are the positive and negative "
        "predictive values, and LR is a likelihood ratio."
    ),
    # Precision and lift
    "section precision": "Precision and recall",
    "precision": "The average precision of {subject} was {precision}, against {prevalence} for flagging at random.",
    "figure pr_curve": (
        "Precision-recall curves. As a model flags more of {t[positives]} (recall), its curve shows the share of its "
        "flags that are right (precision). A useless model stays level with the prevalence."
    ),
    "section lift": "Lift",
    "lift": "The riskiest {share} of {t[units]} by {subject} held {captured} of {t[positives]}, a lift of {lift}.",
    "figure gains": (
        "Cumulative gains: the share of {t[positives]} found among the riskiest {t[units]}. The dashed line is picking "
        "at random."
    ),
    "table gains": (
        "Bands of the score, from the riskiest. Lift is a band's rate divided by the overall rate, and the share found "
        "is cumulative."
    ),
    # The scores
    "section distribution": "Spread of the scores",
    "figure distribution": (
        "The scores of {t[positives]} and of {t[negatives]}. The less the histograms overlap, the better the model "
        "tells them apart."
    ),
    # Subgroups and sites
    "section subgroups": "Subgroups",
    "heterogeneous": "The AUC of {subject} varied with {variable} (heterogeneity {p}).",
    "not heterogeneous": (
        "The AUC of {subject} did not vary significantly with {variables}, although some variation cannot be ruled out."
    ),
    "variable": "{variable} (heterogeneity {p})",
    "weak level": (
        "Where {variable} was {level}, the AUC of {subject} was {auc}, lower than in the remaining {t[units]} ({p})."
    ),
    "more weak levels": "It was lower in further subgroups too (see the table).",
    "calibration varied": (
        "The calibration of {subject} differed between the levels of {variable} (heterogeneity {p}): {metric} ran from "
        "{low} ({lowest}) to {high} ({highest})."
    ),
    "oe_ratio": "observed / expected",
    "calibration_slope": "the calibration slope",
    "merged": "Levels of {variables} that would have singled out fewer than {min_rows} {t[units]} were merged.",
    "shared rows": (
        "The figures for separate levels, and those pooled from them, use only the {t[units]} that have every model's "
        "score."
    ),
    "figure subgroups": (
        "The AUC in each subgroup, with its {level} confidence interval. The dashed line is the overall AUC. A small "
        "adjusted p means that a subgroup differs from the rest by more than chance would explain."
    ),
    "table subgroups": "The AUC in each subgroup, and its difference from that of the remaining {t[units]}.",
    "table level calibration": "Calibration in each level, with {level} confidence intervals.",
    "section heterogeneity": "Heterogeneity",
    "pooled": "Pooled with random effects over the {n_groups} levels of {over}, the AUC of {subject} was {auc}.",
    "partly pooled": (
        "Pooled with random effects over {n_groups} of the {total} levels of {over} (it could not be estimated in the "
        "rest), the AUC of {subject} was {auc}."
    ),
    "not pooled": (
        "The AUC of {subject} could be estimated in {n_groups} of the {total} levels of {over}, too few to pool."
    ),
    "predicted": "The prediction interval for a new level of {over} was {span} (I² = {i2}).",
    "pooled ratio": "Pooled in the same way, observed / expected was {ratio}.",
    "figure pooled": (
        "The AUC pooled over the levels of {over} (the diamond), with {level} confidence intervals. Any row below the "
        "diamond is the range to expect in a new level."
    ),
    "table pooled": (
        "Figures pooled over the levels of {over}. I² is the share of their variation that is beyond chance."
    ),
    # Checks
    "section checks": "Checks",
    "no findings": "The automatic checks for common mistakes found nothing.",
    "table checks": (
        "Findings of the automatic checks for common mistakes. Resolve any warning or error before publishing."
    ),
    "finding check": "Caution for {subject}: {message}",
    "finding data check": "Caution: {message}",
    # Methods
    "method version": "The analysis used rocframe {version}.",
    "method tripod": "The results are in the order of the TRIPOD+AI statement {cite[tripod]}.",
    "method basics": (
        "Each model was judged on its own complete {t[units]}. Intervals are at the {level} level, and tests are "
        "two-sided."
    ),
    "method bootstrap": (
        "Intervals are percentile bootstrap intervals {cite[efron]}, from {n_boot} replicates with seed {seed}."
    ),
    "method bca": (
        "Intervals are bias-corrected and accelerated bootstrap intervals {cite[efron]}, from {n_boot} replicates with "
        "seed {seed}."
    ),
    "method weights": "Estimates use sampling weights.",
    "method weights auto": (
        "Intervals rest on the effective sample size. Where the weights depend on the score, they are widened for "
        "heavy {t[units]} that the sample may have missed, after Fay and Feuer {cite[fay]}."
    ),
    "method counts": "Rows were counted as many times as their frequency counts.",
    "method cluster auto": (
        "Variances allow for clustering {cite[obuchowski]}, with a t distribution on the effective number of clusters."
    ),
    "method cluster resampled": "Whole clusters were resampled.",
    "method strata auto": (
        "Variances are by Taylor linearisation within the strata, and subgroups are domains of the whole design."
    ),
    "method strata resampled": "Resampling was within the strata, by Rao and Wu's method {cite[rao]}.",
    "method fold": (
        "Figures of ranking are means over the folds, and the others use all out-of-fold predictions together. "
        "Variances {cite[ledell]} are enlarged for the folds' shared training data {cite[nadeau]}."
    ),
    "method repeat": "Estimates and variances were averaged over the repeats, which do not narrow the intervals.",
    "method imputation": (
        "Figures were pooled over the imputations by Rubin's rules {cite[rubin]}, with Barnard and Rubin's degrees of "
        "freedom {cite[barnard]}."
    ),
    "method time": (
        "Cases had the event by the horizon (the cumulative/dynamic definition). Censoring was handled by inverse "
        "probability weights from a Kaplan-Meier curve, whose estimation the intervals allow for {cite[blanche]}."
    ),
    "method competing all": (
        "Other events were treated as competing risks, not as censoring, and those who had one are controls."
    ),
    "method competing event_free": (
        "Other events were treated as competing risks, and those who had one by the horizon are not controls."
    ),
    "method auc": "The AUC is the Mann-Whitney statistic, with ties counting one half.",
    "method auc auto": (
        "Its interval uses DeLong's variance {cite[delong]} on the logit scale, and is widened to contain Newcombe's "
        "score interval {cite[newcombe]} where data are few."
    ),
    "method gini": (
        "The Gini is twice the AUC less 1, and KS is the largest gap between the two outcomes' distributions of scores."
    ),
    "method concordance": "Concordance is Harrell's C {cite[harrell]}, for events up to the horizon.",
    "method concordance all": (
        "Concordance is Wolbers's C for competing risks {cite[wolbers]}, without censoring weights, for events up to "
        "the horizon."
    ),
    "method concordance event_free": (
        "Concordance is the cause-specific C, which compares those with a competing event with earlier events only, "
        "for events up to the horizon."
    ),
    "method compare": (
        "Models were compared in pairs on the {t[units]} complete for all of them, with Holm's adjustment {cite[holm]}."
    ),
    "method differences auto": (
        "Differences in AUC use DeLong's test {cite[delong]} or, where data are few, an interval recovered from those "
        "of the two AUCs (MOVER) {cite[zou]}."
    ),
    "method calibration": (
        "The calibration intercept (with the slope fixed at 1) and slope come from logistic regression on the logit of "
        "the risk {cite[van_calster]}, and the curve and the integrated calibration index (ICI) {cite[austin]} from a "
        "restricted cubic spline of it with four knots."
    ),
    "method calibration auto": (
        "These figures have Wald intervals from their influence values, on the log scale for observed / expected. With "
        "under ten {t[units]} in a class, that ratio, the intercept, the Brier score and the log loss have limits from "
        "the Poisson distribution of their count."
    ),
    "method dca": (
        "Net benefit follows Vickers and Elkin {cite[vickers]}. A range of thresholds is reported only if, at each "
        "step in it, the pointwise lower limits against {t[strategies]} exceed 0."
    ),
    "method dca time": "Its risks are Kaplan-Meier estimates among those who test positive.",
    "method dca competing": "Its risks are Aalen-Johansen estimates {cite[aalen]} among those who test positive.",
    "method dca auto": "Its interval is recovered from Wilson's limits (MOVER) {cite[zou]}.",
    "method threshold": (
        "A score equal to a threshold is flagged, and a threshold is printed with enough digits to flag the same "
        "{t[units]} as the exact one."
    ),
    "method threshold auto": (
        "Proportions at a threshold have Wilson's intervals {cite[wilson]}, from which those of the other measures are "
        "derived by propagating imprecision {cite[propagation]}."
    ),
    "method threshold fixed": "The intervals take the threshold as fixed, although it was chosen on the same data.",
    "method threshold found": "The intervals allow for the threshold having been chosen on the same data.",
    "method prevalence": (
        "Predictive values, average precision, lift, calibration and net benefit are those at the stated prevalence, "
        "to which the two outcomes were reweighted."
    ),
    "method precision": "Average precision is the step sum over the precision-recall curve.",
    "method precision auto": (
        "Its interval comes from influence values on the logit scale, and is widened to contain Wilson's "
        "{cite[wilson]}."
    ),
    "method lift": "Bands of the score keep tied scores together.",
    "method subgroups": (
        "Each subgroup was compared with the remaining {t[units]}, with Holm's adjustment {cite[holm]}, and each "
        "variable's levels with one another by an F test of heterogeneity."
    ),
    "method level calibration": (
        "Calibration is said to differ between levels where an F test of heterogeneity in observed / expected or in "
        "the slope is significant after Bonferroni's correction."
    ),
    "method pooled": (
        "The levels of {over} were pooled by random effects, with restricted maximum likelihood, on the logit scale "
        "for the AUC and the log scale for observed / expected. Intervals are Hartung and Knapp's, with their factor "
        "held at 1 or more {cite[knapp]}, and prediction intervals follow Higgins and colleagues {cite[higgins]}. "
        "Where levels have few {t[events]}, each is weighted by the variance that its size leads one to expect, by "
        "penalised quasi-likelihood {cite[breslow]}."
    ),
    "method min_rows": (
        "So that nobody can be singled out, each level, bin and step of a curve rests on {min_rows} or more "
        "{t[units]}. AUCs and other summary figures come from the exact scores."
    ),
    # The messages of `check`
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
    "apparent_performance": (
        "Observed / expected is {ratio} and the calibration slope is {slope}, closer to 1 than chance allows. That is "
        "what a model gives on the rows that it was fitted or recalibrated on, so these figures are likely to be "
        "optimistic. Validate it on other rows. If these are out-of-fold predictions, say so with design(fold=)."
    ),
    "calibration_differs": (
        "Calibration differs between the levels of {name} ({p}): {metric} runs from {low} ({lowest}) to {high} "
        "({highest}). Report it by level, and recalibrate where the model is to be used."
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
    # Fairness, slices and monitoring
    "section fairness": "Fairness",
    "rate demographic_parity": "the share who tested positive",
    "rate equal_opportunity": "the sensitivity",
    "rate equalized_odds": "the sensitivity or the false positive rate",
    "rate predictive_parity": "the positive predictive value",
    "gap": (
        "With {subject} at a threshold of {threshold}, {rate} was higher where {variable} was {highest} than where "
        "it was {lowest}, by {gap} ({p})."
    ),
    "further gap": "For {rate}, the gap by {variable} was {gap}, from {lowest} up to {highest} ({p}).",
    "no gaps": (
        "With {subject} at a threshold of {threshold}, no gap between subgroups was beyond chance, but the intervals "
        "allow gaps of up to {most}."
    ),
    "other gaps": "The other gaps were not beyond chance, but their intervals allow up to {most}.",
    "about fairness": (
        "Where the outcome's frequency differs between subgroups, these criteria cannot all hold at once. Which of "
        "them matters depends on what a positive test leads to."
    ),
    "figure fairness": (
        "The largest gap between the levels of each variable, with its {level} confidence interval. The levels with "
        "the highest and the lowest rate are in brackets."
    ),
    "table fairness": (
        "The largest gap between levels and the ratio of the lowest rate to the highest, with {level} confidence "
        "intervals. Demographic parity compares the share who tested positive, equal opportunity the sensitivity, "
        "equalised odds that and the false positive rate, and predictive parity the positive predictive value."
    ),
    "method fairness": (
        "Gaps between subgroups were taken at the first threshold. Their limits come from simultaneous intervals for "
        "all pairs of levels, by Tukey's method, and their tests had Holm's adjustment {cite[holm]}."
    ),
    "section slices": "Where the model fails",
    "weak slice": (
        "Where {slice} ({share} of {t[units]}), the AUC of {subject} was {auc}, lower than in the rest ({p})."
    ),
    "no slices": "A search for slices in which {subject} did worse found none that the held-out half confirmed.",
    "figure slices": (
        "The slices that were tested, by their size and by how far their AUC fell short of that of the rest, with "
        "{level} confidence intervals. All figures are from the held-out half."
    ),
    "table slices": (
        "The AUC in each slice that was tested, in the held-out half. Only a small adjusted p is a finding."
    ),
    "many features": "{count} features",
    "method slices": (
        "A random half of the data was searched for slices with a low AUC, each made of up to two conditions on "
        "{features}. They were tested on the other half against the remaining {t[units]}, with Holm's adjustment "
        "{cite[holm]}."
    ),
    "section monitoring": "Monitoring",
    "period": "Period",
    "against periods": "Each period of {over} was compared with the reference, {periods}.",
    "against a sample": "Each period of {over} was compared with a reference sample.",
    "many periods": "{count} periods from {first} to {last}",
    "worsened": (
        "{metric} for {subject} was worse than the reference in {periods}. In {period} it was "
        "{estimate} against {reference}, which is {status}."
    ),
    "drifted": (
        "The scores of {subject} had moved from the reference in {periods}. In {period} the PSI was {estimate}, "
        "which is {status}."
    ),
    "all green": "For {subject}, no figure was amber or red in any period ({count} tested).",
    "features moved": (
        "Among the features, the distribution of {features} had moved from the reference in some period."
    ),
    "features stable": "No feature's distribution was amber or red in any period.",
    "figure monitor": (
        "Each period's figures with their {level} confidence intervals and status. The dashed line and the band are "
        "the reference and its interval."
    ),
    "figure stability": (
        "The population stability index (PSI) of the features in each period. Amber and red cells are marked."
    ),
    "table monitor": "The latest period, and every figure that was amber or red, with {level} confidence intervals.",
    "method monitoring": (
        "Each period was tested against the reference, with Holm's adjustment {cite[holm]} over all periods and "
        "figures. A status left green only for a significant change for the worse that passed its limit for amber or "
        "for red: 0.025 or 0.05 in the AUC, 0.05 or 0.1 in the Gini or KS, 0.1 or 0.2 in the distance of the "
        "observed to expected ratio from 1, and a population stability index (PSI) of 0.1 or 0.25 over the "
        "reference's deciles."
    ),
}
