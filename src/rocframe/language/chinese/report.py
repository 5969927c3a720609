"""Everything that a report or a check says, in Chinese."""

UNSPACED = "[，。；：、（）“”]", "[\u4e00-\u9fff]"
"""The marks that take no space beside them, and the letters that take none between them."""

PHRASES = {
    # Joining
    "space": "",
    "comma": "、",
    "and": "、",
    "interval": "{estimate}（{level} CI：{low}～{high}{p}）",
    "or": "、",
    "semicolon": "；",
    "p": "P {relation} {value}",
    "at horizon": "{model}（时点 {horizon}）",
    "span": "{low}～{high}",
    "missing level": "缺失",
    "other levels": "其他水平",
    "level of": "{name}：{level}",
    "at or above": "大于或等于",
    "at or below": "小于或等于",
    "withheld": "可单独识别少于 {min_rows} 例，不予显示",
    # The results paragraph
    "cohort": "共纳入 {n} 例，其中阳性 {n_pos} 例，阴性 {n_neg} 例。",
    "cohort timed": "共纳入 {n} 例。",
    "by horizon": "截至时点 {horizon}，{n_pos} 例发生结局事件，{n_censored} 例删失。",
    "by horizon competing": (
        "截至时点 {horizon}，{n_pos} 例发生结局事件，{n_competing} 例发生竞争事件，{n_censored} 例删失。"
    ),
    "cohort of": "{subject} 的分析{sentence}",
    "clusters": "上述样本来自 {n_clusters} 个整群。",
    "n_missing": "另有 {n_missing} 例因数据缺失而排除。",
    "n_withheld": "另有 {n_withheld} 例因相关结果所依据的样本少于 {min_rows} 例而未纳入（见 min_rows=）。",
    "competing all": "发生竞争事件者不会再发生结局事件，故计为对照。",
    "competing event_free": "在该时点前发生竞争事件者既不计为病例，也不计为对照。",
    "weighted": "各项估计均按 {name} 加权，例数未加权。",
    "lower scores": "{models} 的取值越低越提示结局发生，故小于或等于截断值时判为阳性。",
    "merged": "{variables} 中可单独识别少于 {min_rows} 例的水平已合并。",
    "shared rows": "各水平的结果及其合并结果仅基于各模型评分均完整的样本。",
    "own rows": "各模型有评分的样本不同，故分别绘制。",
    "auc above": "{subject} 的 AUC 为 {auc}，优于随机猜测（{p}）。",
    "auc below": "{subject} 的 AUC 为 {auc}，劣于随机猜测（{p}）。",
    "auc unclear": "{subject} 的 AUC 为 {auc}，与随机猜测相比差异无统计学意义（{p}）。",
    "auc untested": "{subject} 的 AUC 为 {auc}。",
    "auc undefined": "{subject} 的 AUC 无法估计。",
    "higher": "{subject} 的 AUC 高于 {reference}，差值为 {difference}，差异有统计学意义。",
    "lower": "{subject} 的 AUC 低于 {reference}，差值为 {difference}，差异有统计学意义。",
    "no difference shown": (
        "{subject} 与 {reference} 的 AUC 差值为 {difference}，差异无统计学意义（{p}），但尚不能排除该区间内的差异。"
    ),
    "adjusted": "Holm 校正后 {p}",
    "compared on": "模型比较基于各模型评分均完整的样本。",
    "given cutoff": (
        "以给定的 {threshold} 为截断值（{side}该值判为阳性）时，{subject} 的灵敏度为 {sensitivity}，"
        "特异度为 {specificity}。"
    ),
    "chosen cutoff": (
        "按约登指数最大选取截断值 {threshold}（{side}该值判为阳性）时，{subject} 的灵敏度为 {sensitivity}，"
        "特异度为 {specificity}；该截断值由同一数据确定，结果可能偏于乐观。"
    ),
    "yes or no cutoff": (
        "{subject} 为二分类检验，以 {threshold} 为阳性，其灵敏度为 {sensitivity}，特异度为 {specificity}。"
    ),
    "given withheld": "{subject} 在给定截断值 {threshold} 处的结果可单独识别少于 {min_rows} 例，故不予显示。",
    "chosen withheld": "{subject} 的最佳截断值可单独识别少于 {min_rows} 例，故不予显示。",
    "yes or no withheld": "{subject} 的灵敏度和特异度可单独识别少于 {min_rows} 例，故不予显示。",
    "no cutoff": "{subject} 的任何截断值均不优于全部判为阴性。",
    "limited": "在特异度不低于 {least} 的条件下，其灵敏度为 {sensitivity}（截断值 {threshold}，由同一数据确定）。",
    "limited withheld": "其在特异度不低于 {least} 时的灵敏度与其他结果对照后可单独识别少于 {min_rows} 例，故不予显示。",
    "not limited": "在特异度不低于 {least} 的条件下，没有截断值能检出阳性。",
    "calibration": "其校准斜率为 {slope}，实际与预期事件数之比为 {ratio}。",
    "no slope": "其实际与预期事件数之比为 {ratio}，校准斜率无法估计。",
    "useful": "阈值概率为 {spans} 时，其净获益高于全部干预和均不干预两种策略，且两个差值的置信下限均大于 0。",
    "not useful": "现有数据尚不能证实其净获益高于全部干预和均不干预两种策略。",
    "heterogeneous": "其 AUC 在 {variable} 各亚组间的差异有统计学意义（异质性 {p}）。",
    "not heterogeneous": "按 {variables} 分组，AUC 的差异无统计学意义，但尚不能排除差异存在。",
    "variable": "{variable}（异质性 {p}）",
    "weak level": "在 {variable} 为 {level} 的亚组中，其 AUC 为 {auc}，低于其余样本（{p}）。",
    "more weak levels": "另有部分亚组的 AUC 也较低（见表）。",
    "pooled": "采用随机效应模型合并 {over} 的 {n_groups} 个水平后，其 AUC 为 {auc}。",
    "partly pooled": (
        "{over} 共 {total} 个水平，采用随机效应模型合并其中 {n_groups} 个（其余无法估计）后，其 AUC 为 {auc}。"
    ),
    "not pooled": "{over} 的 {total} 个水平中仅 {n_groups} 个可估计 AUC，不足以合并。",
    "predicted": "对于 {over} 的新水平，预测区间为 {span}。",
    # Sections, each with one plain sentence
    "title": "模型验证报告",
    "text": "结果",
    "section checks": "自动核查",
    "about checks": "以下是针对常见错误的自动核查结果，发表前请先处理其中的警告和错误。",
    "no findings": "针对常见错误的自动核查未发现问题。",
    "section cohort": "研究样本",
    "about cohort": "下表列出评价各模型所用的样本量。",
    "section auc": "区分度",
    "about auc": (
        "AUC 是阳性者被判为比阴性者风险更高的概率：0.5 相当于抛硬币，1 为完全区分，曲线越靠近左上角，模型越好。"
    ),
    "about time": (
        "此处的结局指在该时点前发生结局事件；C 指数则衡量较早发生事件者是否被判为风险更高，同样只计该时点前的事件。"
    ),
    "section compare": "模型比较",
    "about compare": "若差值的区间包含 0，则现有数据尚不能判断哪个模型的区分能力更好。",
    "section cutoff": "截断值",
    "about cutoff": (
        "在某一截断值下，灵敏度是阳性者被检出的比例，特异度是阴性者被正确排除的比例，"
        "预测值则是判为阳性或阴性时判对的比例。"
    ),
    "section limit": "控制误报时的灵敏度",
    "about limit": "这是在特异度不低于 {least} 的前提下，最多能检出的阳性者比例。",
    "section precision": "精确率与召回率",
    "about precision": (
        "曲线显示随着检出的阳性者增多（召回率），判为阳性者中判对的比例（精确率）如何变化；无效模型与事件发生率持平。"
    ),
    "section calibration": "校准度",
    "about calibration": (
        "预测风险准确时，曲线贴近对角线，斜率及实际与预期之比为 1，截距为 0；曲线低于对角线说明风险被高估。"
    ),
    "section dca": "决策曲线",
    "about dca": (
        "对于在某一风险水平即愿意干预的人，位置最高的线就是最佳策略；模型只有同时高于“全部干预”和“均不干预”才有帮助。"
        "如有列出的阈值范围，则该范围内的置信区间支持这一点。"
    ),
    "section distribution": "评分分布",
    "about distribution": "两个直方图重叠越少，模型越能区分两种结局。",
    "section subgroups": "亚组分析",
    "about subgroups": (
        "每一行是一个亚组的 AUC 及其不确定范围；校正 P 值很小，说明该亚组与其余样本的差异难以用偶然解释。"
    ),
    "section pooled": "合并分析",
    "about pooled": (
        "菱形表示 {over} 各水平 AUC 的总体情况；水平数不少于三个时，其下一行是模型用于新水平时 AUC 的预期范围。"
    ),
    "section methods": "统计方法",
    # The methods note
    "method version": "采用 rocframe {version} 进行分析。",
    "method basics": (
        "AUC 按 Mann-Whitney 统计量计算，评分相同者计 0.5。各模型基于各自数据完整的样本评价，"
        "模型比较基于各模型数据均完整的样本。评分等于截断值时判为阳性。置信水平为 {level}，均采用双侧检验。"
    ),
    "method auto": (
        "AUC 的置信区间在 logit 尺度上按 DeLong 方差计算，样本不足时扩展至 Newcombe 计分区间；率采用 Wilson 区间，"
        "其余指标的区间由影响函数得到。"
    ),
    "method bootstrap": "置信区间采用百分位数 Bootstrap 法（重抽样 {n_boot} 次，随机种子 {seed}）。",
    "method bca": "置信区间采用偏差校正加速（BCa）Bootstrap 法（重抽样 {n_boot} 次，随机种子 {seed}）。",
    "method cutoff": (
        "截断值处的区间均将截断值视为固定，未考虑其选取过程。所列截断值保留了足够位数，判定结果与精确值相同。"
    ),
    "method differences": "AUC 的差异采用 DeLong 检验，样本不足时采用 MOVER 区间。",
    "method compare": "模型间比较采用配对设计，并以 Holm 法校正。",
    "method subgroups": "各亚组与其余样本比较，并以 Holm 法校正；同一变量各水平间的异质性采用 F 检验。",
    "method precision": "平均精确率按精确率-召回率曲线的阶梯求和计算。",
    "method calibration": (
        "校准截距（斜率固定为 1）与校准斜率由结局对预测风险 logit 值的 logistic 回归得到，校准曲线与 ICI 采用 4 "
        "个节点的限制性立方样条。"
    ),
    "method dca": (
        "净获益按 Vickers 和 Elkin 的方法计算{estimator}{interval}。"
        "仅当某阈值范围内每隔 0.01 的各点相对于全部干预和均不干预的逐点区间下限均大于 0 时，才报告该范围。"
    ),
    "method dca time": "，风险采用 {name} 估计",
    "method dca auto": "，区间采用基于 Wilson 界限的 MOVER 法",
    "method pooled": "{over} 各水平的结果采用随机效应模型（REML，Hartung-Knapp 法）合并，AUC 在 logit 尺度上合并。",
    "method weights": "各项估计均使用抽样权重，区间按有效样本量计算。",
    "method counts": "各行按其频数重复计入。",
    "method cluster": "采用 Obuchowski 方差或整群重抽样，以考虑群内相关。",
    "method time": (
        "AUC 采用累积/动态定义，在该时点前发生结局事件者为病例。删失采用基于 Kaplan-Meier 曲线的逆概率加权处理，"
        "区间已考虑权重的估计误差。"
    ),
    "method no competing": "一致性指数为 Harrell C 指数，只计该时点前的事件。",
    "method competing all": (
        "其他事件按竞争风险而非删失处理，发生者计为对照。一致性指数为竞争风险下的 Wolbers C 指数（未作删失加权），"
        "只计该时点前的事件。"
    ),
    "method competing event_free": (
        "其他事件按竞争风险处理，在该时点前发生者不计为对照。"
        "一致性指数为原因别 C 指数（发生竞争事件者只与更早的结局事件比较），只计该时点前的事件。"
    ),
    "method min_rows": (
        "为避免识别出个体，每个水平、每个分组区间及曲线的每一段均至少包含 {min_rows} 例。"
        "AUC 等汇总指标仍按精确评分计算。"
    ),
    # Findings
    "undefined": "有一类结局没有可用样本，无法计算 AUC。请核对 positive= 及筛选条件。",
    "auc_below_half": "AUC 为 {value}，低于 0.5，结局标签或评分方向可能颠倒。请核对 positive= 和 direction=。",
    "auc_too_high": "AUC 为 {value}，高于 0.99，常见于数据泄漏。请确认没有输入变量暗含结局，且这些样本未参与训练。",
    "feature_leakage": (
        "仅凭特征 {name} 即几乎可以确定结局（AUC {value}），提示数据泄漏。请确认该特征在结局发生前即可获得。"
    ),
    "hard_predictions": "评分至多只有 {value} 种取值，形同 0/1 分类结果，曲线只有一个点。请改用模型输出的概率或评分。",
    "cluster_overlap": (
        "{name} 中有 {value} 个单位同时出现在不同的数据划分中，模型在见过的单位上接受了测试。请按单位划分数据。"
    ),
    "date_overlap": (
        "各数据划分的 {name} 相互重叠，{value} 的样本落在其他划分的时段内。若用于预测未来，测试数据应晚于训练数据。"
    ),
    "splits_pooled": "以上核查合并了全部 {value} 个数据划分。报告性能时请只用测试集。",
    "rare_positives": (
        "事件发生率很低（{value}），AUC 可能显得过好。"
        "请同时参考平均精确率（{precision}）和误报数：检出 80% 的阳性者时，每 1,000 例约有 {alarms} 例误报。"
    ),
    "rare_positives briefly": "事件发生率很低（{value}），AUC 可能显得过好。请同时参考平均精确率和误报数。",
    "few_events": "较少的一类仅 {value} 例，结果不够精确，AUC 的区间为 {span}。建议至少 100 例，并报告区间。",
    "miscalibration": (
        "预测风险校准不良：实际与预期之比为 {ratio}，校准斜率为 {slope}，二者理想值均为 1。用作概率前请重新校准。"
    ),
    "certain_and_wrong": (
        "部分恰为 0 或 1 的预测风险与结局相反，校准不良（实际与预期之比为 {value}）。请重新校准，或避免取 0 和 1。"
    ),
    "not_probabilities": (
        "未评价校准度和净获益。二者要求评分为 0 至 1 的结局概率，且在 time= 下只有一个时点并取 controls='all'。"
        "百分数请除以 100，其他评分请先校准。"
    ),
    "weak_subgroup": (
        "在 {name} 为 {level} 的亚组中 AUC 为 {value}，比其余样本低 {gap}（校正后 {p}）。请如实报告，"
        "查明原因后再用于该人群。"
    ),
    "missing_data": "{value} 的样本因数据缺失而排除。若其与其余样本不同，结果会有偏倚，请查明缺失原因。",
}
