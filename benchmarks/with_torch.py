"""A workload in eager PyTorch: fused Adam, built-in recurrent modules, channels last."""

import torch
from torch import nn
from workloads import Workload


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def build(workload: Workload) -> nn.Module:
    stack = []
    if len(workload.shape) == 3:
        stack.append(Apply(lambda x: x.permute(0, 3, 1, 2)))
    for (kind, *sizes), shape in zip(workload.layers, workload.shapes(), strict=False):
        if kind == "dense":
            stack += [nn.Linear(shape[0], sizes[0]), nn.ReLU()]
        elif kind == "conv":
            stack += [nn.Conv2d(shape[2], *sizes), nn.ReLU(), nn.MaxPool2d(2)]
        elif kind == "flatten":
            stack.append(Apply(lambda x: x.permute(0, 2, 3, 1).flatten(1)))
        elif kind == "embedding":
            stack.append(nn.Embedding(*sizes))
        elif kind == "block":
            width = shape[1]
            stack.append(nn.TransformerEncoderLayer(width, *sizes, 2 * width, 0, batch_first=True))
        elif kind == "average":
            stack.append(Apply(lambda x: x.mean(1)))
        else:
            recurrent = getattr(nn, kind.upper())(shape[1], sizes[0], batch_first=True)
            stack += [recurrent, Apply(lambda result: result[0][:, -1])]
    head = nn.Linear(workload.shapes()[-1][0], workload.classes)
    return nn.Sequential(*stack, head).to(memory_format=torch.channels_last)


class Contender:
    def __init__(self, workload: Workload):
        self.model, self.batch = build(workload), workload.batch
        self.optimizer = torch.optim.Adam(self.model.parameters(), fused=True)

    def fit(self, x, y):
        x, y = torch.from_numpy(x), torch.from_numpy(y).long()
        for rows in torch.randperm(len(x)).split(self.batch):
            self.optimizer.zero_grad()
            nn.functional.cross_entropy(self.model(x[rows]), y[rows]).backward()
            self.optimizer.step()

    def evaluate(self, x, y):
        logits = torch.from_numpy(self.predict(x))
        return nn.functional.cross_entropy(logits, torch.from_numpy(y).long()).item()

    def predict(self, x):
        with torch.inference_mode():
            if len(x) <= self.batch:
                return self.model(torch.from_numpy(x)).numpy()
            return torch.cat(
                [self.model(part) for part in torch.from_numpy(x).split(self.batch)]
            ).numpy()
