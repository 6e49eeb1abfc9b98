# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One rank of PyTorch's all-reduce over Gloo. The environment says which, and on what."""

import sys

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
ranks = dist.get_world_size()
for length in (1, 1000, 1 << 20):
    ramp = torch.arange(length) + length
    values = ramp * (dist.get_rank() + 1)
    dist.all_reduce(values)
    if not torch.equal(values, ramp * (ranks * (ranks + 1) // 2)):
        sys.exit(f"the sum of {length} values is wrong")
dist.barrier()
dist.destroy_process_group()
print("every value correct")
