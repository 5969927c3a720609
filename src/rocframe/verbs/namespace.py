"""All the verbs that give a tidy frame, in one class."""

from rocframe.verbs.backtest import BacktestVerbs
from rocframe.verbs.calibration import CalibrationVerbs
from rocframe.verbs.check import CheckVerbs
from rocframe.verbs.comparison import ComparisonVerbs
from rocframe.verbs.concordance import ConcordanceVerbs
from rocframe.verbs.curves import CurveVerbs
from rocframe.verbs.decisions import DecisionVerbs
from rocframe.verbs.distribution import DistributionVerbs
from rocframe.verbs.driver import FrameT
from rocframe.verbs.fairness import FairnessVerbs
from rocframe.verbs.gains import GainsVerbs
from rocframe.verbs.monitor import MonitorVerbs
from rocframe.verbs.multiclass import MulticlassVerbs
from rocframe.verbs.multilabel import MultilabelVerbs
from rocframe.verbs.pooled import PoolingVerbs
from rocframe.verbs.ranking import RankingVerbs
from rocframe.verbs.recalibration import RecalibrationVerbs
from rocframe.verbs.slices import SliceVerbs
from rocframe.verbs.stability import StabilityVerbs
from rocframe.verbs.study_design import DesignVerbs
from rocframe.verbs.subgroups import SubgroupVerbs
from rocframe.verbs.summary import SummaryVerbs
from rocframe.verbs.thresholds import ThresholdVerbs


class TidyVerbs(
    RankingVerbs[FrameT],
    CurveVerbs[FrameT],
    ThresholdVerbs[FrameT],
    ComparisonVerbs[FrameT],
    SubgroupVerbs[FrameT],
    PoolingVerbs[FrameT],
    CalibrationVerbs[FrameT],
    DistributionVerbs[FrameT],
    RecalibrationVerbs[FrameT],
    DecisionVerbs[FrameT],
    ConcordanceVerbs[FrameT],
    MulticlassVerbs[FrameT],
    MultilabelVerbs[FrameT],
    GainsVerbs[FrameT],
    SummaryVerbs[FrameT],
    FairnessVerbs[FrameT],
    SliceVerbs[FrameT],
    StabilityVerbs[FrameT],
    BacktestVerbs[FrameT],
    MonitorVerbs[FrameT],
    CheckVerbs[FrameT],
    DesignVerbs[FrameT],
):
    """The charts and the report are built on these."""
