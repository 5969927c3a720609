"""The words on charts, in the language of the report that is drawing them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_CHINESE = {
    "False positive rate (1 - specificity)": "假阳性率（1 − 特异度）",
    "True positive rate (sensitivity)": "真阳性率（灵敏度）",
    "Area under the ROC curve (AUC)": "ROC 曲线下面积（AUC）",
    "Recall (sensitivity)": "召回率（灵敏度）",
    "Precision (positive predictive value)": "精确率（阳性预测值）",
    "Average precision": "平均精确率",
    "Predicted risk": "预测风险",
    "Observed risk": "实际风险",
    "Share": "占比",
    "Share of the class": "占本类的比例",
    "Score": "评分",
    "Negative": "阴性",
    "Positive": "阳性",
    "Threshold probability": "阈值概率",
    "Net benefit": "净获益",
    "Treat all": "全部干预",
    "Treat none": "均不干预",
    "Horizon": "预测时点",
    "Overall": "总体",
    "Pooled": "合并",
    "Predicted for a new one": "新中心的预测值",
    "Positive / negative": "阳性 / 阴性",
    "Adjusted p": "校正 P 值",
    "Levels differ, p": "异质性 P 值",
    "missing": "缺失",
    "undefined": "无法计算",
    "{}: sens {:.2f}, spec {:.2f}": "{}：灵敏度 {:.2f}，特异度 {:.2f}",
}

_language = ContextVar("language", default="en")


def say(english: str) -> str:
    return _CHINESE.get(english, english) if _language.get() == "zh" else english


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)
