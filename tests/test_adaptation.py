import numpy as np
import pandas as pd
import pytest
import torch
from torch.optim import SGD, Adam
from torch.testing import assert_close

from neurophone.analyses import exposure
from neurophone.config.analyses import TimecourseConfig
from neurophone.config.commands import train_config
from neurophone.config.data import CuesConfig
from neurophone.config.models import SlowFastConfig
from neurophone.corpora.cues import Cues, open_cues
from neurophone.datamodules.cues import CuesDataModule
from neurophone.models.slowfast import SlowFast
from neurophone.seeds import derive_rng
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.train import train
from tests.plain.slowfast import Listener
from tests.runs import train_tiny


def test_simulated_cues_are_the_posters():
    cues, labels = Cues(CuesConfig()), np.arange(2).repeat(20_000)
    for reversed_, means in ((False, [[0.2, 0.2], [0.8, 0.8]]), (True, [[0.2, 0.8], [0.8, 0.2]])):
        drawn = cues.draw(labels, reversed_, np.random.default_rng(0)).reshape(2, -1, 2)
        np.testing.assert_allclose(drawn.mean(1), means, atol=0.005)
        np.testing.assert_allclose(drawn.var(1), [[0.006, 0.016]] * 2, rtol=0.05)
    tests = exposure.test_stimuli(SlowFast(SlowFastConfig(1), 30, 0), cues)
    assert_close(tests[0], torch.tensor([[0.5] * 15 + [0.2] * 15, [0.5] * 15 + [0.8] * 15]))


@pytest.mark.parametrize(
    ("decay", "teacher", "descend"), [(0, "labels", SGD), (0.03, "self", SGD), (0, "labels", Adam)]
)
def test_a_listener_in_a_batch_equals_a_plain_one_trained_alone(tmp_path, decay, teacher, descend):
    folder = train_tiny("slowfast", tmp_path, None, "trainer.max_steps=40", "callbacks=null", "seed=3")
    subject = load_subject(str(folder.path))[0]
    cues, config = Cues(subject.data), TimecourseConfig(tokens_per_class=10, fast_decay=decay, teacher=teacher)
    config.optimizer = descend.__name__.lower()

    alone, data = Listener(SlowFast(SlowFastConfig(), 30, 3, ids=[2]), 0), CuesDataModule(cues, [2], 3)
    alone.pretrain([part[0] for part in data.batch(step)] for step in range(40))
    assert_close(subject.model.slow.hidden_weight[2], alone.slow[0].weight)

    blocks = [
        exposure.draw_block(cues, name, 10, derive_rng(3, "block", n, 2)) for n, name in enumerate(config.blocks, 1)
    ]
    inputs, labels = (torch.from_numpy(np.concatenate(part)) for part in zip(*blocks, strict=True))
    expected = alone.expose(
        inputs, labels, exposure.test_stimuli(subject.model, cues)[2], decay, teacher == "self", descend
    )
    np.testing.assert_allclose(exposure.expose(subject.model, cues, config, 3).p_pier[2], expected, atol=1e-4)
    assert not subject.model.fast.output_weight.any()  # it was a copy that learned


def test_wus_network_matches_one_member_in_plain_pytorch():
    model = SlowFast(SlowFastConfig(3, 8, 4, "linear", pretrain_fast=True), 30, 0)
    config = TimecourseConfig(tokens_per_class=4, slow_lr=0.001, fast_lr=0.018, optimizer="adam")
    config.restart_optimizer, config.high_stimulus, cues = True, 1.0, Cues(CuesConfig())

    def build_linear(weight):
        layer = torch.nn.Linear(*weight.shape[::-1])
        layer.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight))})
        return layer

    slow, fast = (
        torch.nn.Sequential(build_linear(pathway.hidden_weight[1]), build_linear(pathway.second_weight[1]))
        for pathway in (model.slow, model.fast)
    )
    output = build_linear(torch.cat([model.slow.output_weight[1], model.fast.output_weight[1]], dim=1))
    tests, expected = torch.tensor([[0.5] * 15 + [0.2] * 15, [0.5] * 15 + [1.0] * 15]), []

    def predict_pier(inputs):
        return output(torch.cat([slow(inputs), fast(inputs)], dim=-1)).sigmoid()[..., 0]

    for block, condition in enumerate(config.blocks, 1):
        groups = [{"params": [*slow.parameters(), *output.parameters()]}, {"params": fast.parameters(), "lr": 0.018}]
        optimizer, tokens = (
            Adam(groups, 0.001),
            exposure.draw_block(cues, condition, 4, derive_rng(0, "block", block, 1)),
        )
        for token, label in zip(*map(torch.from_numpy, tokens), strict=True):
            optimizer.zero_grad()
            torch.nn.functional.binary_cross_entropy(predict_pier(token), label).backward()
            optimizer.step()
            expected.append(predict_pier(tests).tolist())
    np.testing.assert_allclose(exposure.expose(model, cues, config, 0).p_pier[1, 1:], expected, atol=1e-4)


def test_each_pass_meets_a_listeners_own_tokens_once():
    data = CuesDataModule(Cues(CuesConfig(tokens_per_class=40)), range(2))
    inputs, labels = (torch.cat(part, dim=1) for part in zip(*map(data.batch, range(6)), strict=True))
    first, second = inputs[:, :, 0].split(80, dim=1)
    assert not first.equal(second)
    assert_close(first.sort().values, second.sort().values)
    assert np.isin(first[0], first[1]).mean() < 0.1
    assert labels.sum(1).tolist() == [80, 80]
    assert (inputs[:, :, 0] > 0.5).float().equal(labels)


@pytest.mark.parametrize("measured", [False, True])
def test_listeners_share_no_luck_so_their_intervals_hold_over_seeds(tmp_path, measured):
    rng, table = np.random.default_rng(0), tmp_path / "cues.csv"
    tokens = {"talker": "a", "category": ["b", "p", "p"] * 100, "vot": rng.normal([10, 60, 60] * 100, 9)}
    pd.DataFrame(tokens).assign(f0=rng.normal(200, 9, 300)).to_csv(table, index=False)
    cues = open_cues(CuesConfig(root=str(table) if measured else None, tokens_per_class=500, batch_size=1000, copies=1))
    truth = cues.draw(np.arange(2).repeat(10**6), False, rng).mean(0)
    # [seeds, listeners, cues]
    means = np.stack([CuesDataModule(cues, range(50), seed).batch(0)[0].mean(1) for seed in range(30)])
    t = (means.mean(1) - truth) / (means.std(1, ddof=1) / 50**0.5)
    assert 0.7 < np.sqrt(np.mean(t**2)) < 1.4


def test_the_population_has_less_luck_than_a_thousand_listeners_samples():
    for seed in range(3):
        inputs, labels = CuesDataModule(Cues(CuesConfig(copies=1, copy_variance=0)), [0], seed).population
        for label, mean in enumerate((0.2, 0.8)):
            tokens = inputs[labels == label].double()
            assert ((tokens.mean(0) - mean).abs() < tokens.std(0) / (1000 * 10_000) ** 0.5).all()


def test_the_secondary_cue_is_down_weighted_and_partly_regained(tmp_path):
    folder = train(train_config("slowfast", [f"output={tmp_path}", "wandb.mode=disabled", "seed=11"]))
    blocks = folder.read_table("blocks").set_index("block")
    assert (blocks.loc[[1, 3], "change_high"] < 0).all()
    assert blocks.loc[2, "change_low"] > 0
    table = folder.read_table("timecourse")
    assert len(table) == 100 * 301 * 2
    ends = table.query("trial in (0, 100)").pivot_table("p_pier", "block", "stimulus")
    np.testing.assert_allclose(ends["high"] - ends["low"], blocks["gap"], atol=1e-6)


def test_measured_cues_are_tested_at_each_listeners_boundary(tmp_path, shared):
    root = f"data.root={shared}/data/vot_f0/b_p.csv"
    folder = train_tiny("slowfast", tmp_path, None, root, "trainer.max_steps=300", "callbacks=null")
    subject = load_subject(str(folder.path))[0]
    cues = open_cues(subject.data)
    assert sum(cues.describe()["tokens"].values()) + sum(cues.left_out.values()) == 21_638
    between = exposure.test_stimuli(subject.model, cues).mean(1, keepdim=True)
    assert_close(subject.model(between).sigmoid(), torch.full((4, 1), 0.5), atol=1e-3, rtol=0)
