import os
import socket
import subprocess
import sys

import pandas as pd
import pytest
import torch

from neurophone.config.commands import study_config, train_config
from neurophone.errors import ConfigError
from neurophone.reporting.folder import RunFolder
from neurophone.workflows import adaptation
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.launch import build_trainer
from neurophone.workflows.study import study
from tests.runs import PROJECT, evaluate_now, fill_disk, losses, same_weights, spied, tiny, train_tiny, weights


@pytest.mark.parametrize("network", ["wavegan", "cpc"])
def test_two_ranks_stay_identical_on_different_data(tmp_path, tones, network):
    words = tiny(network, tmp_path / "run", tones, "trainer.devices=2", "trainer.accelerator=cpu")
    result, folder = spied("train", network, *words), RunFolder(tmp_path / "run")
    assert (result.returncode, result.stdout.splitlines()[-1:]) == (0, [str(folder.report)]), result.stderr

    first, second = (torch.load(folder.path / f"rank{rank}.pt") for rank in range(2))
    assert same_weights(first[0], second[0])
    assert not first[1].equal(second[1])
    assert not first[2].equal(second[2])
    subject = load_subject(str(folder.path))[0]
    assert not same_weights(subject.model.state_dict(), subject.untrained().state_dict())
    assert folder.read_summary()["setup"]["total_batch_size"] == 2 * subject.data.batch_size

    if network == "cpc":  # the ranks shared the lags between them
        lags = ["first_lag_ms=-80", "last_lag_ms=160", "lag_step_ms=60", "speakers=validation"]
        alone = evaluate_now("decoding", tmp_path / "alone", f"model={folder.path}", *lags)
        pd.testing.assert_frame_equal(folder.read_table("decoding"), alone.read_table("decoding"))
    else:  # they shared the generator and the critic, and the outputs to recover
        words = {"encoding": ["syllables=8"], "latency": []}
        for name, table in (("encoding", "encoding"), ("latency", "outputs")):
            alone = evaluate_now(name, tmp_path / name, f"model={folder.path}", *words[name])
            pd.testing.assert_frame_equal(folder.read_table(table), alone.read_table(table))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def under_slurm(script, words, stop, bin):
    """Runs an example with stand-ins that give it what SLURM would: one node, two tasks."""
    programs = {
        "neurophone": f'exec {sys.executable} -m tests.ranks "$@"',
        "scontrol": f'echo "$@" >> {bin}/scontrol.log',
        "srun": 'shift; export SLURM_STEP_NUM_TASKS=2; SLURM_PROCID=1 SLURM_LOCALID=1 "$@" & '
        'SLURM_PROCID=0 SLURM_LOCALID=0 "$@"; status=$?; wait; exit $status',
    }
    bin.mkdir()
    for name, text in programs.items():
        (bin / name).write_text(f"#!/bin/bash\n{text}\n")
        (bin / name).chmod(0o755)
    job = {"JOB_ID": 77, "JOB_NUM_NODES": 1, "NNODES": 1, "NODEID": 0, "NTASKS": 2, "NTASKS_PER_NODE": 2}
    env = os.environ | {f"SLURM_{name}": str(value) for name, value in job.items()}
    env |= {"PATH": f"{bin}:{env['PATH']}", "STOP": stop, "MASTER_PORT": str(free_port())}
    return subprocess.run(["bash", script, *words], capture_output=True, text=True, timeout=300, cwd=PROJECT, env=env)


def test_two_ranks_resume_after_each_kind_of_stop_to_what_two_nodes_give(tmp_path, tones):
    common = ["callbacks=null", "trainer.max_steps=12", "checkpoint.every_n_steps=5", "trainer.accelerator=cpu"]
    folder, nodes = RunFolder(tmp_path / "run"), RunFolder(tmp_path / "nodes")
    words = ["wavegan", *tiny("wavegan", folder.path, tones, *common)]

    def saved():
        return load_subject(str(folder.path))[1]

    result = under_slurm("examples/train.sbatch", words, "SIGUSR1 1 1", tmp_path / "bin")
    assert (result.returncode, saved()) == (138, 1), result.stderr
    assert (tmp_path / "bin/scontrol.log").read_text() == "requeue 77\n"
    words = ["train", *words, "trainer.devices=2"]
    for stop, status, step in (("SIGTERM 2 1", 143, 2), ("SIGINT 3 0", 130, 3), ("SIGKILL 7 0", -9, 5)):
        result = spied(*words, stop=stop)
        assert (result.returncode, saved()) == (status, step), result.stderr
    fill_disk(folder)
    result = spied(*words)
    assert (result.returncode, saved(), "Traceback" in result.stderr) == (1, 5, False), result.stderr
    assert "No space left" in result.stderr
    assert spied(*words).returncode == 0

    launch = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    launch.append(f"--master-port={free_port()}")
    words = [
        "-m",
        "tests.ranks",
        "train",
        "wavegan",
        *tiny("wavegan", nodes.path, tones, *common, "trainer.num_nodes=2"),
    ]
    processes = [subprocess.Popen([*launch, f"--node-rank={node}", *words], cwd=PROJECT) for node in range(2)]
    assert [process.wait(300) for process in processes] == [0, 0]
    assert same_weights(*(torch.load(nodes.path / f"rank{rank}.pt")[0] for rank in range(2)))
    assert same_weights(weights(folder), weights(nodes))
    pd.testing.assert_frame_equal(losses(folder), losses(nodes), rtol=1e-5)


def test_a_launch_that_does_not_match_the_config_is_refused(tmp_path, monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "a", "WORLD_SIZE": "2", "RANK": "0", "LOCAL_RANK": "0"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match="torchrun started 2 processes"):
        train_tiny("slowfast", tmp_path)


def test_a_slurm_job_of_one_task_uses_all_its_devices(monkeypatch):
    for name in ("JOB_ID", "NTASKS", "STEP_NUM_TASKS"):
        monkeypatch.setenv(f"SLURM_{name}", "1")
    assert build_trainer(train_config("cpc", ["trainer.devices=2", "trainer.accelerator=cpu"])).world_size == 2


def test_a_job_array_trains_each_network_once(tmp_path):
    words = [*tiny("slowfast", tmp_path), "hearing=[]", "tasks=2"]
    jobs, done = adaptation.training_jobs(study_config("adaptation", words)), []
    for task in range(2):
        assert study(study_config("adaptation", [*words, f"task={task}"])) is None
        done.append([job.is_done() for job in jobs])
    assert done == [[True, False, True], [True, True, True]]
