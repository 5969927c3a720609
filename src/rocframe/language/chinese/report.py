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
    "time": "时点 {time}",
    "time in": "{time} {unit}",
    "horizon in": "时点（{unit}）",
    "at horizon": "{model}（{horizon}）",
    "span": "{low}～{high}",
    "one horizon": "随访截至 {horizon}。",
    "missing level": "缺失",
    "other levels": "其他水平",
    "level of": "{name}：{level}",
    "adjusted": "Holm 校正后 {p}",
    "withheld": "可单独识别少于 {min_rows} {t[units]}，不予显示",
    # The document
    "title": "模型验证报告",
    "text": "结果",
    "table": "表 {number}",
    "figure": "图 {number}",
    "section findings": "主要发现",
    "section methods": "统计方法",
    "section references": "参考文献",
    "section added": "其他结果",
    # Participants
    "section participants": "研究样本",
    "cohort": "共纳入 {n} 例，其中阳性 {n_pos} 例，阴性 {n_neg} 例。",
    "cohort timed": "共纳入 {n} {t[units]}。",
    "by horizon": "截至 {horizon}，{n_pos} {t[units]}发生结局事件，{n_censored} {t[units]}删失。",
    "by horizon competing": (
        "截至 {horizon}，{n_pos} {t[units]}发生结局事件，{n_competing} {t[units]}发生竞争事件，{n_censored} "
        "{t[units]}删失。"
    ),
    "cohort of": "{subject} 的分析{sentence}",
    "clusters": "上述样本来自 {n_clusters} 个整群。",
    "n_missing": "另有 {n_missing} {t[units]}因数据缺失而排除。",
    "n_withheld": (
        "另有 {n_withheld} {t[units]}因相关结果所依据的样本少于 {min_rows} {t[units]}而未纳入（见 min_rows=）。"
    ),
    "competing all": "发生竞争事件者不会再发生结局事件，故计为对照。",
    "competing event_free": "在该时点前发生竞争事件者既不计为病例，也不计为对照。",
    "weighted": "各项估计均按 {name} 加权，样本量未加权。",
    "lower scores": "{models} 的取值越低越提示结局发生。",
    "design strata": "样本按 {name} 分层抽取。",
    "design fold": "评分为 {count} 折交叉验证的折外预测。",
    "design repeat": "验证共重复 {count} 次，样本量按一次计。",
    "design imputation": "结果由 {count} 个插补数据集合并得到，样本量按一个数据集计。",
    "table cohort": "评价各模型所用的样本量。",
    # Discrimination
    "section discrimination": "区分度",
    "finding auc": "在 {n} {t[units]}（{t[events]} {n_pos} {t[units]}）中，{subject} 的 AUC 为 {auc}。",
    "finding auc again": "{subject} 的 AUC 为 {auc}。",
    "best of": "在 {count} 个模型中，{subject} 的 AUC 最高。",
    "auc": "{subject} 的 AUC 为 {auc}。",
    "auc below": "该结果劣于随机猜测（{p}）。",
    "auc unclear": "与随机猜测相比，差异无统计学意义（{p}）。",
    "auc undefined": "{subject} 的 AUC 无法估计。",
    "concordance": "截至该时点，其 C 指数为 {concordance}。",
    "figure curve": (
        "ROC 曲线。AUC 是{t[positives]}被判为比{t[negatives]}风险更高的概率：0.5（灰色虚线）相当于抛硬币，1 "
        "为完全区分。"
    ),
    "about marks": "圆点为所报告的截断值。",
    "figure auc": "各时点的 AUC 及其 {level} 置信带。",
    "table discrimination": "区分度及其 {level} 置信区间。",
    # Comparison
    "section comparison": "模型比较",
    "higher": "{subject} 的 AUC 高于 {reference}，差值为 {difference}，差异有统计学意义。",
    "lower": "{subject} 的 AUC 低于 {reference}，差值为 {difference}，差异有统计学意义。",
    "no difference shown": (
        "{subject} 与 {reference} 的 AUC 差值为 {difference}，差异无统计学意义（{p}），但尚不能排除该区间内的差异。"
    ),
    "compared on": "模型比较基于各模型评分均完整的样本。",
    "table compare": "AUC 的差值（模型减参照模型）。若区间包含 0，则现有数据尚不能判断哪个模型的区分能力更好。",
    # Calibration
    "section calibration": "校准度",
    "calibration": "{subject} 的实际与预期事件数之比为 {ratio}，校准斜率为 {slope}。",
    "no slope": "{subject} 的实际与预期事件数之比为 {ratio}，校准斜率无法估计。",
    "miscalibrated": "其预测风险{faults}。",
    "finding miscalibrated": "{subject} 的预测风险{faults}（实际与预期之比 {ratio}，校准斜率 {slope}）。",
    "finding calibrated": "{subject} 的预测风险未见明确的校准不良：实际与预期之比为 {ratio}，校准斜率为 {slope}。",
    "too high": "总体偏高",
    "too low": "总体偏低",
    "too extreme": "过于极端",
    "too moderate": "过于集中",
    "reversed": "排序颠倒",
    "figure calibration": (
        "实际风险与预测风险的关系及其 {level} 逐点置信带，下方为预测风险的分布。曲线低于对角线说明风险被高估。"
    ),
    "figure calibration bins": (
        "实际风险与预测风险的关系及其 {level} 置信区间，下方为预测风险的分布。因事件过少，未拟合曲线而按风险分组。"
    ),
    "table summary": (
        "校准度与总体准确性及其 {level} 置信区间。预测风险准确时，实际与预期之比及斜率为 1，截距为 0。ICI "
        "是校准曲线与对角线的平均距离。"
    ),
    # Utility
    "section utility": "临床效用",
    "useful": "阈值概率为 {spans} 时，{subject} 的净获益高于{t[strategies]}两种策略，且两个差值的置信下限均大于 0。",
    "not useful": "现有数据尚不能证实 {subject} 的净获益高于{t[strategies]}两种策略。",
    "figure dca": "决策曲线及其 {level} 逐点置信带。对于在某一风险水平即采取行动的人，位置最高的线就是最佳策略。",
    "own rows": "各模型有评分的样本不同，故分别绘制。",
    # The operating point
    "section threshold": "截断值处的表现",
    "at or above": "大于或等于该值判为阳性",
    "at or below": "小于或等于该值判为阳性",
    "point threshold": "以给定的 {threshold} 为截断值（{side}）时",
    "point found": "以 {threshold} 为截断值（{side}；{aim}，由同一数据确定）时",
    "point yes or no": "作为以 {threshold} 为阳性的二分类检验",
    "aim specificity": "要求特异度不低于 {target}",
    "aim fpr": "要求假阳性率不高于 {target}",
    "aim tpr": "要求灵敏度不低于 {target}",
    "aim top": "要求至多标记 {target} {t[units]}",
    "aim top share": "要求标记比例不高于 {target}",
    "rates": "{point}，{subject} 的灵敏度为 {sensitivity}，特异度为 {specificity}。",
    "predictive values": "其阳性预测值为 {ppv}，阴性预测值为 {npv}。",
    "at prevalence": "事件发生率为 {prevalence} 时，{sentence}",
    "given withheld": "{subject} 在给定截断值 {threshold} 处的结果可单独识别少于 {min_rows} {t[units]}，故不予显示。",
    "found withheld": "{subject} 的截断值（{aim}）可单独识别少于 {min_rows} {t[units]}，故不予显示。",
    "yes or no withheld": "{subject} 的灵敏度和特异度可单独识别少于 {min_rows} {t[units]}，故不予显示。",
    "not found": "{subject} 仅在不标记任何样本时满足条件（{aim}）。",
    "table two by two": "四格表：截断值处的判定结果与实际结局。",
    "weighted cells": "表中数值为加权和，并非样本量。",
    "table metrics": "截断值处的表现及其 {level} 置信区间。",
    # Precision and lift
    "section precision": "精确率与召回率",
    "precision": "{subject} 的平均精确率为 {precision}，随机标记时为 {prevalence}。",
    "figure pr_curve": (
        "精确率-召回率曲线。曲线显示随着检出的{t[positives]}增多（召回率），判对的比例（精确率）如何变化；"
        "无效模型与事件发生率持平。"
    ),
    "section lift": "提升度",
    "lift": "按 {subject} 排序，风险最高的 {share} 样本包含 {captured} 的{t[positives]}，提升度为 {lift}。",
    "figure gains": "累计增益曲线：风险最高的样本中所含{t[positives]}的比例。虚线表示随机抽取。",
    "table gains": "评分分段（从风险最高起）。提升度为该段的发生率与总体发生率之比，捕获比例为累计值。",
    # The scores
    "section distribution": "评分分布",
    "figure distribution": "{t[positives]}与{t[negatives]}的评分分布。两个直方图重叠越少，模型越能区分两种结局。",
    # Subgroups and sites
    "section subgroups": "亚组分析",
    "heterogeneous": "{subject} 的 AUC 在 {variable} 各亚组间的差异有统计学意义（异质性 {p}）。",
    "not heterogeneous": "按 {variables} 分组，{subject} 的 AUC 差异无统计学意义，但尚不能排除差异存在。",
    "variable": "{variable}（异质性 {p}）",
    "weak level": "在 {variable} 为 {level} 的亚组中，{subject} 的 AUC 为 {auc}，低于其余样本（{p}）。",
    "more weak levels": "另有部分亚组的 AUC 也较低（见表）。",
    "calibration varied": (
        "{subject} 的校准度在 {variable} 各水平间存在差异（异质性 {p}）：{metric}从 {low}（{lowest}）到 "
        "{high}（{highest}）不等。"
    ),
    "oe_ratio": "实际与预期之比",
    "calibration_slope": "校准斜率",
    "merged": "{variables} 中可单独识别少于 {min_rows} {t[units]}的水平已合并。",
    "shared rows": "各水平的结果及其合并结果仅基于各模型评分均完整的样本。",
    "figure subgroups": (
        "各亚组的 AUC 及其 {level} 置信区间，虚线为总体 AUC。校正 P 值很小，说明该亚组与其余样本的差异难以用偶然解释。"
    ),
    "table subgroups": "各亚组的 AUC 及其与其余样本的差值。",
    "table level calibration": "各水平的校准度及其 {level} 置信区间。",
    "section heterogeneity": "合并分析与异质性",
    "pooled": "采用随机效应模型合并 {over} 的 {n_groups} 个水平后，{subject} 的 AUC 为 {auc}。",
    "partly pooled": (
        "{over} 共 {total} 个水平，采用随机效应模型合并其中 {n_groups} 个（其余无法估计）后，{subject} 的 AUC 为 "
        "{auc}。"
    ),
    "not pooled": "{over} 的 {total} 个水平中仅 {n_groups} 个可估计 {subject} 的 AUC，不足以合并。",
    "predicted": "对于 {over} 的新水平，预测区间为 {span}（I² = {i2}）。",
    "pooled ratio": "以同样方法合并后，实际与预期之比为 {ratio}。",
    "figure pooled": (
        "{over} 各水平 AUC 的合并值（菱形）及 {level} 置信区间。菱形下方如有一行，则为用于新水平时 AUC 的预期范围。"
    ),
    "table pooled": "{over} 各水平的合并结果。I² 是各水平间的变异中不能用偶然解释的比例。",
    # Checks
    "section checks": "自动核查",
    "no findings": "针对常见错误的自动核查未发现问题。",
    "table checks": "针对常见错误的自动核查结果。发表前请先处理其中的警告和错误。",
    "finding check": "请注意（{subject}）：{message}",
    "finding data check": "请注意：{message}",
    # Methods
    "method version": "采用 rocframe {version} 进行分析。",
    "method tripod": "结果按 TRIPOD+AI 声明{cite[tripod]}的顺序报告。",
    "method basics": "各模型基于各自数据完整的样本评价。置信水平为 {level}，均采用双侧检验。",
    "method bootstrap": "置信区间采用百分位数 Bootstrap 法{cite[efron]}（重抽样 {n_boot} 次，随机种子 {seed}）。",
    "method bca": "置信区间采用偏差校正加速（BCa）Bootstrap 法{cite[efron]}（重抽样 {n_boot} 次，随机种子 {seed}）。",
    "method weights": "各项估计均使用抽样权重。",
    "method weights auto": (
        "区间按有效样本量计算；权重与评分相关时，参照 Fay 和 Feuer 的方法{cite[fay]}加宽区间，"
        "以考虑可能漏抽的高权重样本。"
    ),
    "method counts": "各行按其频数重复计入。",
    "method cluster auto": "方差考虑了群内相关{cite[obuchowski]}，并按有效整群数采用 t 分布。",
    "method cluster resampled": "重抽样以整群为单位。",
    "method strata auto": "方差在各层内按泰勒线性化法计算，亚组作为整个抽样设计的子总体分析。",
    "method strata resampled": "重抽样按 Rao 和 Wu 的方法{cite[rao]}在各层内进行。",
    "method fold": (
        "排序类指标取各折的均值，其余指标基于全部折外预测。"
        "方差{cite[ledell]}已针对各折共用训练数据加以校正{cite[nadeau]}。"
    ),
    "method repeat": "估计值与方差均取各次重复的均值，重复不会使区间变窄。",
    "method imputation": (
        "各插补数据集的结果按 Rubin 法则{cite[rubin]}合并，自由度采用 Barnard 和 Rubin 的方法{cite[barnard]}。"
    ),
    "method time": (
        "在该时点前发生结局事件者为病例（累积/动态定义）。删失采用基于 Kaplan-Meier 曲线的逆概率加权处理，"
        "区间已考虑权重的估计误差{cite[blanche]}。"
    ),
    "method competing all": "其他事件按竞争风险而非删失处理，发生者计为对照。",
    "method competing event_free": "其他事件按竞争风险处理，在该时点前发生者不计为对照。",
    "method auc": "AUC 按 Mann-Whitney 统计量计算，评分相同者计 0.5。",
    "method auc auto": (
        "其置信区间在 logit 尺度上按 DeLong 方差{cite[delong]}计算，样本不足时扩展至包含 Newcombe "
        "计分区间{cite[newcombe]}。"
    ),
    "method gini": "基尼系数等于 AUC 的两倍减 1，KS 为两类样本评分累积分布的最大差距。",
    "method concordance": "一致性指数为 Harrell C 指数{cite[harrell]}，只计该时点前的事件。",
    "method concordance all": (
        "一致性指数为竞争风险下的 Wolbers C 指数{cite[wolbers]}（未作删失加权），只计该时点前的事件。"
    ),
    "method concordance event_free": (
        "一致性指数为原因别 C 指数（发生竞争事件者只与更早的结局事件比较），只计该时点前的事件。"
    ),
    "method compare": "模型间比较基于各模型数据均完整的样本，采用配对设计，并以 Holm 法{cite[holm]}校正。",
    "method differences auto": (
        "AUC 的差异采用 DeLong 检验{cite[delong]}，样本不足时采用由两个 AUC 的区间还原的 MOVER 区间{cite[zou]}。"
    ),
    "method calibration": (
        "校准截距（斜率固定为 1）与校准斜率由结局对预测风险 logit 值的 logistic 回归得到{cite[van_calster]}，"
        "校准曲线与 ICI{cite[austin]} 采用 4 个节点的限制性立方样条。"
    ),
    "method calibration auto": (
        "上述指标采用基于影响函数的 Wald 区间，实际与预期之比取对数尺度；某一类少于 10 {t[units]}时，该比值、截距、"
        "Brier 评分和对数损失改用基于该类计数的 Poisson 界限。"
    ),
    "method dca": (
        "净获益按 Vickers 和 Elkin 的方法{cite[vickers]}计算。"
        "仅当某阈值范围内各点相对于{t[strategies]}的逐点区间下限均大于 0 时，才报告该范围。"
    ),
    "method dca time": "其中的风险为判为阳性者的 Kaplan-Meier 估计。",
    "method dca competing": "其中的风险为判为阳性者的 Aalen-Johansen 估计{cite[aalen]}。",
    "method dca auto": "其区间采用基于 Wilson 界限的 MOVER 法{cite[zou]}。",
    "method threshold": "评分等于截断值时判为阳性；所列截断值保留了足够位数，判定结果与精确值相同。",
    "method threshold auto": (
        "截断值处的率采用 Wilson 区间{cite[wilson]}，其余指标的区间由此按不精确性传递法{cite[propagation]}得到。"
    ),
    "method threshold fixed": "区间将截断值视为固定，未考虑其由同一数据选取。",
    "method threshold found": "区间已考虑截断值由同一数据选取。",
    "method prevalence": "预测值、平均精确率、提升度、校准度和净获益均按给定的事件发生率对两类样本重新加权后计算。",
    "method precision": "平均精确率按精确率-召回率曲线的阶梯求和计算。",
    "method precision auto": "其区间在 logit 尺度上由影响函数得到，并扩展至包含 Wilson 区间{cite[wilson]}。",
    "method lift": "评分分段时，评分相同者归入同一段。",
    "method subgroups": "各亚组与其余样本比较，并以 Holm 法{cite[holm]}校正；同一变量各水平间的异质性采用 F 检验。",
    "method level calibration": (
        "若实际与预期之比或校准斜率的异质性 F 检验经 Bonferroni 校正后有统计学意义，则认为各水平的校准度不同。"
    ),
    "method pooled": (
        "{over} 各水平的结果采用随机效应模型（限制性最大似然）合并，AUC 取 logit 尺度，实际与预期之比取对数尺度。"
        "置信区间采用 Hartung-Knapp 法，其校正因子不小于 1{cite[knapp]}；预测区间按 Higgins "
        "等的方法{cite[higgins]}计算。各水平事件较少时，按惩罚拟似然法{cite[breslow]}以样本量所对应的预期方差加权。"
    ),
    "method min_rows": (
        "为避免识别出个体，每个水平、每个分组区间及曲线的每一段均至少包含 {min_rows} {t[units]}。AUC "
        "等汇总指标仍按精确评分计算。"
    ),
    # The messages of `check`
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
    "apparent_performance": (
        "实际与预期之比为 {ratio}，校准斜率为 {slope}，接近 1 的程度难以用偶然解释。"
        "模型在用于拟合或重新校准的样本上才会如此，结果可能偏于乐观。请改用其他样本验证；若这些已是折外预测，请用 "
        "design(fold=) 说明。"
    ),
    "calibration_differs": (
        "校准度在 {name} 各水平间存在差异（{p}）：{metric}从 {low}（{lowest}）到 {high}（{highest}）不等。"
        "请分水平报告，并在使用地重新校准。"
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
    # Fairness, slices and monitoring
    "section fairness": "公平性",
    "rate demographic_parity": "阳性判定率",
    "rate equal_opportunity": "灵敏度",
    "rate equalized_odds": "灵敏度或假阳性率",
    "rate predictive_parity": "阳性预测值",
    "gap": (
        "{subject} 在截断值 {threshold} 处，{variable} 为 {highest} 者的{rate}高于 {lowest} 者，相差 {gap}（{p}）。"
    ),
    "further gap": "{rate}在 {variable} 的 {highest} 与 {lowest} 之间相差 {gap}（{p}）。",
    "no gaps": (
        "{subject} 在截断值 {threshold} 处，各亚组间的差距均无统计学意义，但置信区间不能排除高达 {most} 的差距。"
    ),
    "other gaps": "其余差距均无统计学意义，但置信区间不能排除高达 {most} 的差距。",
    "about fairness": (
        "当各亚组的结局发生率不同时，这些准则无法同时满足；应以哪一项为准，取决于判为阳性之后采取何种措施。"
    ),
    "figure fairness": "各变量水平间的最大差距及其 {level} 置信区间。括号内为比率最高与最低的水平。",
    "table fairness": (
        "水平间的最大差距、最低与最高比率之比，及其 {level} 置信区间。统计均等比较判为阳性的比例，"
        "机会均等比较灵敏度，几率均等比较灵敏度与假阳性率，预测值均等比较阳性预测值。"
    ),
    "method fairness": (
        "亚组间差距在第一个截断值处计算，其置信限由所有水平两两比较的 Tukey 联立置信区间得出，"
        "检验以 Holm 法{cite[holm]}校正。"
    ),
    "section slices": "模型失效的人群",
    "weak slice": "在 {slice} 的样本（占 {share}）中，{subject} 的 AUC 为 {auc}，低于其余样本（{p}）。",
    "no slices": "对 {subject} 表现较差的切片进行搜索，未发现经留出数据证实者。",
    "figure slices": (
        "所检验的各切片的大小、其 AUC 与其余样本之差，及 {level} 置信区间。所有数值均来自留出的一半数据。"
    ),
    "table slices": "所检验的各切片在留出数据中的 AUC。只有校正 P 值很小者才算发现。",
    "many features": "{count} 个特征",
    "method slices": (
        "在随机抽取的一半数据中搜索 AUC 较低的切片，每个切片由 {features} 上至多两个条件构成；"
        "再在另一半数据中与其余样本比较，并以 Holm 法{cite[holm]}校正。"
    ),
    "section monitoring": "持续监测",
    "period": "时期",
    "against periods": "{over} 的各时期均与基准（{periods}）比较。",
    "against a sample": "{over} 的各时期均与基准样本比较。",
    "many periods": "{first} 至 {last} 间的 {count} 个时期",
    "worsened": (
        "{subject} 的 {metric} 在 {periods} 差于基准；{period} 为 {estimate}，基准为 {reference}，状态为{status}色。"
    ),
    "drifted": "{subject} 的评分分布在 {periods} 偏离基准；{period} 的 PSI 为 {estimate}，状态为{status}色。",
    "all green": "在所检验的 {count} 个时期中，{subject} 的各项指标均未出现黄色或红色状态。",
    "features moved": "各特征中，{features} 的分布在部分时期偏离基准。",
    "features stable": "各特征的分布在所有时期均未出现黄色或红色状态。",
    "figure monitor": "各时期的指标、{level} 置信区间及状态。虚线与阴影带为基准及其置信区间。",
    "figure stability": "各特征在各时期的群体稳定性指数（PSI）。黄色与红色状态已标出。",
    "table monitor": "最近一个时期的指标，以及所有黄色或红色状态的指标，附 {level} 置信区间。",
    "method monitoring": (
        "各时期与基准比较，并对所有时期和指标以 Holm 法{cite[holm]}校正。"
        "仅当变差具有统计学意义且超过黄色或红色限值时，状态才不为绿色：AUC 为 0.025 与 0.05，"
        "Gini 或 KS 为 0.05 与 0.1，实际与预期事件数之比偏离 1 的程度为 0.1 与 0.2，"
        "按基准十分位数计算的群体稳定性指数（PSI）为 0.1 与 0.25。"
    ),
}
