"""The time course of adaptation, on a copy of the listeners as they are so far."""

from typing import Any

import torch

from neurophone.analyses import Spread, Tables
from neurophone.analyses.timecourse import timecourse
from neurophone.callbacks.base import Measurement, Subject
from neurophone.config.analyses import TimecourseConfig
from neurophone.models.slowfast import SlowFast
from neurophone.reporting.section import Section
from neurophone.reporting.timecourse import present

SHARED_SAMPLE = (
    "The intervals are too narrow, since these listeners shared one sample of pretraining tokens. "
    "Train them anew in another output."
)


class AdaptationTimecourse(Measurement):
    name = "timecourse"

    def __init__(self, config: TimecourseConfig, subject: Subject) -> None:
        super().__init__(config, subject)
        subject.require(SlowFast, "only the slow/fast network learns from exposure")
        self.cues = subject.cues()

    def sources(self) -> dict[str, Any]:
        return {"cues": self.cues.describe()}

    def measure(self, model: Any, device: torch.device, spread: Spread) -> Tables:
        return timecourse(model, self.cues, self.config, self.subject.seed, spread)

    def present(self, tables: Tables) -> Section:
        section = present(tables)
        if not self.subject.own_samples:
            section.findings[0] += f" {SHARED_SAMPLE}"
        return section
