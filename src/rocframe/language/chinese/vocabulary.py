"""What each field calls things, in Chinese."""

TERMS = {
    "clinical": {
        "units": "例",
        "events": "阳性",
        "positives": "阳性者",
        "negatives": "阴性者",
        "strategies": "全部干预和均不干预",
    },
    "credit": {
        "units": "户",
        "events": "违约",
        "positives": "违约账户",
        "negatives": "正常账户",
        "strategies": "全部拒绝和全部通过",
    },
    "fraud": {
        "units": "笔",
        "events": "欺诈",
        "positives": "欺诈交易",
        "negatives": "正常交易",
        "strategies": "全部审核和均不审核",
    },
    "general": {
        "units": "例",
        "events": "正例",
        "positives": "正例",
        "negatives": "负例",
        "strategies": "全部标记和均不标记",
    },
}

PHRASES = {
    "credit": {
        "section participants": "样本账户",
        "section utility": "决策价值",
        "section threshold": "审批截断值处的表现",
        "cohort": "共纳入 {n} 户，其中违约 {n_pos} 户，正常 {n_neg} 户。",
        "finding auc": "在 {n} 户（违约 {n_pos} 户）中，{subject} 的基尼系数为 {gini}，KS 为 {ks}，AUC 为 {auc}。",
        "finding auc again": "{subject} 的基尼系数为 {gini}，KS 为 {ks}，AUC 为 {auc}。",
        "auc": "{subject} 的基尼系数为 {gini}，KS 为 {ks}，AUC 为 {auc}。",
        "rates": "{point}，{subject} 对违约账户的拒绝率为 {sensitivity}，对正常账户的通过率为 {specificity}。",
        "predictive values": "被拒绝账户的违约率为 {ppv}，通过账户中未违约的比例为 {npv}。",
        "at or above": "大于或等于该值即拒绝",
        "at or below": "小于或等于该值即拒绝",
    },
    "fraud": {
        "section participants": "样本交易",
        "section utility": "审核价值",
        "section threshold": "告警阈值处的表现",
        "cohort": "共纳入 {n} 笔交易，其中欺诈 {n_pos} 笔，正常 {n_neg} 笔。",
        "rates": "{point}，{subject} 的召回率为 {sensitivity}，对正常交易的放行率为 {specificity}。",
        "predictive values": "其告警的精确率为 {ppv}，每 1,000 笔交易有 {alarms} 笔误报。",
        "at or above": "大于或等于该值即告警",
        "at or below": "小于或等于该值即告警",
    },
    "general": {
        "section participants": "数据",
        "section utility": "净获益",
        "cohort": "共纳入 {n} 例，其中正例 {n_pos} 例，负例 {n_neg} 例。",
    },
}
"""In place of the report's own."""

WORDS = {
    "credit": {
        "n": "账户数",
        "n_pos": "违约",
        "n_neg": "正常",
        "positive": "违约",
        "negative": "正常",
        "counts": "违约 / 正常",
        "prevalence": "违约率",
        "rate": "违约率",
        "captured": "累计捕获的违约比例",
        "taken": "累计账户比例（从风险最高起）",
        "predicted": "预测违约概率",
        "observed": "实际违约率",
        "treat all": "全部拒绝",
        "treat none": "全部通过",
        "flagged": "拒绝",
        "not flagged": "通过",
    },
    "fraud": {
        "n": "交易数",
        "n_pos": "欺诈",
        "n_neg": "正常",
        "positive": "欺诈",
        "negative": "正常",
        "counts": "欺诈 / 正常",
        "prevalence": "欺诈率",
        "rate": "欺诈率",
        "captured": "累计捕获的欺诈比例",
        "taken": "累计交易比例（从风险最高起）",
        "observed": "实际欺诈率",
        "sensitivity": "召回率",
        "ppv": "精确率",
        "treat all": "全部审核",
        "treat none": "均不审核",
        "flagged": "告警",
        "not flagged": "未告警",
    },
    "general": {"treat all": "全部标记", "treat none": "均不标记", "flagged": "标记", "not flagged": "未标记"},
}
"""In place of headings, and of the words on charts."""

_UNITS = {"minute": "分钟", "hour": "小时", "day": "天", "week": "周", "month": "个月", "year": "年"}
TIME_UNITS = {unit: (word, word) for unit, word in _UNITS.items()}
"""For one, and for any other number."""
