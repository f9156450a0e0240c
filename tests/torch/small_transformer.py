"""Trains a small transformer in eager and under kgen, alone or as a rank of torchrun.

As a script it writes both runs' losses and kgen's statistics to FOLDER/RANK.json.
"""

import copy
import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import torch.nn.functional as F
from kgen.torch import statistics
from torch import nn

STEPS, WORDS, WIDTH, HEADS, LENGTH = 20, 23, 32, 4, 12


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.places = nn.Parameter(torch.randn(LENGTH, WIDTH) / 10)
        self.layers = nn.Sequential(Block(), Block(), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WORDS))

    def forward(self, tokens):
        logits = self.layers(self.words(tokens[:, :-1]) + self.places)
        return F.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())


def train(model, seed):
    """Each sequence counts up by three from a random word."""
    data = torch.Generator().manual_seed(seed)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    losses = []
    for _ in range(STEPS):
        tokens = (
            torch.randint(WORDS, (4, 1), generator=data) + 3 * torch.arange(LENGTH + 1)
        ) % WORDS
        loss = model(tokens)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def compare(wrap=lambda model: model, seed=0):
    torch.manual_seed(0)
    eager = Transformer()
    ours = torch.compile(wrap(copy.deepcopy(eager)), backend="kgen", options={"fallback": False})
    return {"kgen": train(ours, seed), "eager": train(wrap(eager), seed)}


def main():
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    # Small buckets make Dynamo cut the graph, as it does for a large model.
    dist._DEFAULT_FIRST_BUCKET_BYTES = 1 << 14
    losses = compare(lambda m: nn.parallel.DistributedDataParallel(m, bucket_cap_mb=0.04), rank)
    counts = {"programs": statistics.programs, "cached": statistics.cached}
    Path(sys.argv[1], f"{rank}.json").write_text(json.dumps(losses | counts))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
