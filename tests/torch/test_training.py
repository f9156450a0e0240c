"""Training follows eager's losses, alone and over two ranks that share a cache."""

import json
import os
import socket
import subprocess
import sys

import pytest
import small_transformer
from backend_support import fresh  # noqa: F401


def assert_follows_eager(losses):
    assert len(losses["kgen"]) == 20
    assert losses["kgen"] == pytest.approx(losses["eager"], rel=1e-4)
    assert losses["kgen"][-1] < 0.6 * losses["kgen"][0]


def torchrun(ranks, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = os.environ | {"KGEN_CACHE": "on", "KGEN_CACHE_DIR": str(folder / "cache")}
    environment |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    subprocess.run(
        [*command, small_transformer.__file__, folder], env=environment, check=True, timeout=600
    )
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(ranks)]


def test_alone():
    assert_follows_eager(small_transformer.compare())


def test_two_ranks_and_then_one_that_compiles_nothing(tmp_path):
    ranks = torchrun(2, tmp_path)
    for rank in ranks:
        assert_follows_eager(rank)
        assert rank["programs"] > 2
    assert ranks[0]["kgen"] != ranks[1]["kgen"]
    assert any(rank["cached"] < rank["programs"] for rank in ranks)

    (late,) = torchrun(1, tmp_path)
    assert_follows_eager(late)
    assert late["cached"] == late["programs"] == ranks[0]["programs"]
    # Its first batch is rank 0's, but no other rank's gradients join in.
    assert late["kgen"][0] == ranks[0]["kgen"][0]
    assert late["kgen"][1] != ranks[0]["kgen"][1]
