"""Who was analysed, and how the data came about."""

from collections.abc import Iterable, Iterator

import polars as pl

from rocframe.report.topic import Printed, Topic, count

_COUNTS = "n n_pos n_events n_neg n_competing n_event_free n_censored n_clusters n_missing n_withheld"


class Participants(Topic):
    name = "participants"

    def paragraphs(self) -> Iterable[str]:
        return [self.joined([*self._cohort(), *self._design()])]

    def _cohort(self) -> Iterator[str]:
        say, described = self.say, {}
        for name in self.study.scores:
            rows = self.rows("cohort", model=name)
            said = [("cohort timed" if "horizon" in rows[0] else "cohort", rows[0])]
            said += [("clusters", rows[0])] if rows[0].get("n_clusters") else []
            said += [("by horizon" + " competing" * bool(row["n_competing"]), row) for row in rows if "horizon" in row]
            said += [(each, rows[0]) for each in ("n_missing", "n_withheld") if rows[0][each]]
            described[say.named(name)] = self.joined(
                say(
                    phrase,
                    **{key: say.time(value) if key == "horizon" else count(value) for key, value in row.items()},
                    min_rows=self.request.min_rows,
                )
                for phrase, row in said
            )
        for text in dict.fromkeys(described.values()):
            models = [model for model, own in described.items() if own == text]
            own = say("cohort of", subject=say.listed(models), sentence=text[0].lower() + text[1:])
            yield text if len(models) == len(described) else own

    def _design(self) -> Iterator[str]:
        say, study, timing = self.say, self.study, self.request.data.timing
        if timing and self.analysis.has_competing:
            yield say(f"competing {timing.controls}")
        if study.columns.get("strata"):
            yield say("design strata", name=self.column_names("strata"))
        yield from (say(f"design {role}", count=count(number)) for role, number in study.design_sizes.items())
        if study.columns["weights"]:
            yield say("weighted", name=self.column_names("weights"))
        if lower := [say.named(name) for name, score in study.scores.items() if score.lower]:
            yield say("lower scores", models=say.listed(lower))

    def printed(self) -> Iterable[Printed]:
        return [Printed("cohort", _COUNTS, self.say("table cohort"), _by_kind_of_outcome)]


def _by_kind_of_outcome(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.drop("n_neg").rename({"n_pos": "n_events"}) if "n_competing" in frame.columns else frame
    return frame.drop(each for each in ("n_competing", "n_withheld") if each in frame.columns and not frame[each].sum())
