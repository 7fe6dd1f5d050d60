"""The first data sets of the scenarios of `python -m benchmarks calibration`."""

import pytest

from benchmarks.calibration import SCENARIOS
from benchmarks.calibration.scenario import Scenario, run_scenario

DATA_SET_COUNTS = {"decoding": 10, "contrasts": 30, "latency": 6, "responses": 10, "similarity": 20, "report": 10}
"""The other analyses train or take seconds for each data set, and have planted tests of their own."""


@pytest.mark.parametrize(
    "scenario",
    [scenario for scenario in SCENARIOS if scenario.analysis in DATA_SET_COUNTS],
    ids=lambda scenario: f"{scenario.analysis}: {scenario.description}",
)
def test_rates_meet_their_targets(scenario):
    table = run_scenario(scenario, DATA_SET_COUNTS[scenario.analysis])
    assert table["passes"].all(), table.to_string()


def test_run_scenario_fails_a_false_statement_and_a_missed_effect():
    outcomes = {"false, made": True, "false, not made": False, "true, made": True, "true, not made": False}
    scenario = Scenario("constant", "", lambda rng: outcomes, {"true, made": 0.8, "true, not made": 0.8})
    assert run_scenario(scenario, 6)["passes"].tolist() == [False, True, True, False]
