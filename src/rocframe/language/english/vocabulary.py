"""What each field calls things, in English."""

TERMS = {
    "clinical": {
        "units": "observations",
        "events": "events",
        "positives": "those with the outcome",
        "negatives": "those without it",
        "strategies": "both treating all and treating none",
    },
    "credit": {
        "units": "accounts",
        "events": "defaults",
        "positives": "the defaults",
        "negatives": "the good accounts",
        "strategies": "both declining all and accepting all",
    },
    "fraud": {
        "units": "transactions",
        "events": "frauds",
        "positives": "the frauds",
        "negatives": "the legitimate transactions",
        "strategies": "both reviewing all and reviewing none",
    },
    "general": {
        "units": "observations",
        "events": "positives",
        "positives": "the positives",
        "negatives": "the negatives",
        "strategies": "both flagging all and flagging none",
    },
}

PHRASES = {
    "credit": {
        "section participants": "Portfolio",
        "section utility": "Value of the decisions",
        "section threshold": "At the cut-off",
        "cohort": "The analysis included {n} accounts, of which {n_pos} defaulted and {n_neg} did not.",
        "finding auc": (
            "In {n} accounts with {n_pos} defaults, {subject} had a Gini of {gini}, a KS of {ks} and an AUC of {auc}."
        ),
        "finding auc again": "For {subject}, the Gini was {gini}, the KS {ks} and the AUC {auc}.",
        "auc": "The Gini of {subject} was {gini}, its KS {ks} and its AUC {auc}.",
        "rates": (
            "{point}, {subject} would decline {sensitivity} of the defaults and accept {specificity} of the good "
            "accounts."
        ),
        "predictive values": "Of the accounts declined, {ppv} defaulted; of those accepted, {npv} did not.",
        "at or above": "declined at or above it",
        "at or below": "declined at or below it",
    },
    "fraud": {
        "section participants": "Transactions",
        "section utility": "Value of reviewing",
        "section threshold": "At the alert threshold",
        "cohort": "The analysis included {n} transactions, of which {n_pos} were fraudulent and {n_neg} legitimate.",
        "rates": (
            "{point}, {subject} caught {sensitivity} of the frauds (recall) and passed {specificity} of the legitimate "
            "transactions."
        ),
        "predictive values": (
            "Of its alerts, {ppv} were frauds (precision), and it raised {alarms} false alarms per 1,000 transactions."
        ),
        "at or above": "an alert at or above it",
        "at or below": "an alert at or below it",
    },
    "general": {
        "section participants": "Data",
        "section utility": "Net benefit",
        "cohort": "The analysis included {n} observations, {n_pos} positive and {n_neg} negative.",
    },
}
"""In place of the report's own."""

WORDS = {
    "credit": {
        "n": "Accounts",
        "n_pos": "Defaults",
        "n_neg": "Good accounts",
        "positive": "Defaults",
        "negative": "Good accounts",
        "counts": "Defaults / good",
        "prevalence": "Default rate",
        "rate": "Default rate",
        "captured": "Share of the defaults found",
        "taken": "Share of accounts, from the riskiest",
        "predicted": "Predicted probability of default",
        "observed": "Observed default rate",
        "treat all": "Decline all",
        "treat none": "Accept all",
        "flagged": "Declined",
        "not flagged": "Accepted",
    },
    "fraud": {
        "n": "Transactions",
        "n_pos": "Frauds",
        "n_neg": "Legitimate",
        "positive": "Frauds",
        "negative": "Legitimate",
        "counts": "Frauds / legitimate",
        "prevalence": "Fraud rate",
        "rate": "Fraud rate",
        "captured": "Share of the frauds found",
        "taken": "Share of transactions, from the riskiest",
        "observed": "Observed fraud rate",
        "sensitivity": "Recall",
        "ppv": "Precision",
        "treat all": "Review all",
        "treat none": "Review none",
        "flagged": "Alert",
        "not flagged": "No alert",
    },
    "general": {"treat all": "Flag all", "treat none": "Flag none", "flagged": "Flagged", "not flagged": "Not flagged"},
}
"""In place of headings, and of the words on charts."""

TIME_UNITS = {unit: (unit, f"{unit}s") for unit in ("minute", "hour", "day", "week", "month", "year")}
"""For one, and for any other number."""
