"""The deep models' walk forward as plain PyTorch loops: `python torch_peer.py MODEL CASE.npz`.

The nets, starting weights, losses, optimiser and stopping rules are ours. Its arrays come ready made.
"""

import copy
import json
import sys
import time
from itertools import pairwise

import numpy as np
import torch
from torch import nn


def net_of(rng, sizes, last_scale=1.0):
    layers = []
    for place, (inputs, outputs) in enumerate(pairwise(sizes), 2):
        layer, scale = (
            nn.Linear(inputs, outputs),
            (2 / inputs) ** 0.5 * (last_scale if place == len(sizes) else 1),
        )
        layer.weight.data = torch.tensor(rng.normal(0, scale, (outputs, inputs)), dtype=torch.float32)
        nn.init.zeros_(layer.bias)
        layers += [layer, nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def autoencoder(rng, z, returns, listed, managed):
    z, net = z.transpose(1, 2).contiguous(), net_of(rng, [z.shape[1], 32, 16, 5], 0.1)
    encoder = torch.tensor(
        rng.normal(0, 0.1, (managed.shape[1], 5)[::-1]), dtype=torch.float32, requires_grad=True
    )
    adam, lowest, best_epoch = torch.optim.Adam([*net.parameters(), encoder]), np.inf, 0

    def error(at):
        fitted = (net(z[at]) @ (managed[at] @ encoder.T)[..., None])[..., 0]
        return ((returns[at] - fitted) ** 2 * listed[at]).sum() / listed[at].sum()

    for epoch in range(100):
        adam.param_groups[0]["lr"] = 0.01 * 0.96**epoch
        for at in rng.permutation(len(z) - 12).tolist():
            adam.zero_grad()
            (error(at) + 1e-5 * sum(layer.weight.abs().sum() for layer in net[::2])).backward()
            adam.step()
        with torch.no_grad():
            if (held := error(slice(-12, None)).item()) < lowest:
                lowest, best_epoch, whole = held, epoch, error(slice(None)).item()
            elif epoch - best_epoch >= 15:
                break
    return 1 - whole


def adversarial(rng, *arrays):
    (x, returns, listed, stock, counts), held = arrays[:5], arrays[5:8]
    x, held = x.transpose(1, 2).contiguous(), (held[0].transpose(1, 2).contiguous(), *held[1:])

    def earned(net, x, returns, listed):
        weights = net(x)[..., 0] * listed
        return (weights * returns).sum(1) / weights.abs().sum(1)

    def loss(portfolio, g):
        errors = (((1 - portfolio)[:, None] * returns)[..., None] * g).flatten(0, 1)
        sums = torch.zeros(len(counts), errors.shape[1]).index_add(0, stock.flatten(), errors)
        return ((sums**2).sum(1) / (counts.clamp(1) * len(x))).sum() / (counts > 0).sum()

    def weights_round(net, g):
        adam, best = torch.optim.Adam(net.parameters(), 0.02, eps=1e-12), (-np.inf, net)
        for step in range(1, 101):
            adam.zero_grad()
            loss(earned(net, x, returns, listed), g).backward()
            adam.step()
            if step % 5 == 0:
                later = earned(net, *held).detach()
                if (sharpe := (later.mean() / later.std(correction=0)).item()) > best[0]:
                    best = sharpe, copy.deepcopy(net)
        return best

    first, net = weights_round(net_of(rng, [x.shape[2], 16, 8, 1]), torch.ones(1))
    adversary, portfolio = net_of(rng, [x.shape[2], 8], 0.1), earned(net, x, returns, listed).detach()
    adam = torch.optim.Adam(adversary.parameters(), 0.02, eps=1e-12)
    for _ in range(50):
        adam.zero_grad()
        (-loss(portfolio, adversary(x).tanh())).backward()
        adam.step()
    return max(first, weights_round(net, adversary(x).tanh().detach())[0]) * 12**0.5


fit, case = {"autoencoder": autoencoder, "adversarial": adversarial}[sys.argv[1]], np.load(sys.argv[2])
windows = {}
for name in case:
    windows.setdefault(name.partition("-")[0], []).append(torch.tensor(case[name]))
start = time.process_time()
result = [
    np.mean([fit(np.random.default_rng(seed), *arrays) for seed in range(3)]) for arrays in windows.values()
]
print(json.dumps({"seconds": time.process_time() - start, "result": result}))
