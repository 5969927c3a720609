"""The sections of the validation report, and their order in each vocabulary."""

from rocframe.report.topic import Topic
from rocframe.report.topics.calibration import Calibration
from rocframe.report.topics.checks import Checks
from rocframe.report.topics.discrimination import Comparison, Discrimination
from rocframe.report.topics.disparities import Fairness, Slices
from rocframe.report.topics.levels import Heterogeneity, Subgroups
from rocframe.report.topics.monitoring import Monitoring
from rocframe.report.topics.participants import Participants
from rocframe.report.topics.ranking import Distribution, Lift, Precision
from rocframe.report.topics.threshold import Threshold
from rocframe.report.topics.utility import Utility

_POPULATIONS = (Subgroups, Fairness, Slices, Heterogeneity, Monitoring)
_AS_IN_TRIPOD = (Participants, Discrimination, Comparison, Calibration, Utility, Threshold, Precision, Distribution)

ORDER: dict[str, tuple[type[Topic], ...]] = {
    "clinical": (*_AS_IN_TRIPOD, *_POPULATIONS, Checks),
    "credit": (
        *(Participants, Discrimination, Comparison, Lift, Calibration, Threshold, Utility, Distribution),
        *(*_POPULATIONS, Checks),
    ),
    "fraud": (
        *(Participants, Precision, Threshold, Lift, Discrimination, Comparison, Calibration, Utility, Distribution),
        *(*_POPULATIONS, Checks),
    ),
    "general": (
        *(Participants, Discrimination, Comparison, Precision, Threshold, Calibration, Utility, Distribution),
        *(*_POPULATIONS, Checks),
    ),
}
TOPICS = {topic.name: topic for topics in ORDER.values() for topic in topics}
