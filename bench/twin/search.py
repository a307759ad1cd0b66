"""Times the top-2 codebook search in PyTorch or in FAISS: the twin of bench_codebook."""

import argparse
import json
from collections.abc import Callable
from functools import partial

import torch

from twin.compute import parse_with_compute
from twin.vqvae import nearest_codes

WARM_UP_RUNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", choices=["pytorch", "faiss"], required=True)
    for flag in ("--vectors", "--codes", "--dim"):
        parser.add_argument(flag, type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    arguments, compute = parse_with_compute(parser)
    latents = torch.randn(arguments.vectors, arguments.dim)
    codebook = torch.randn(arguments.codes, arguments.dim)

    search: Callable[[], object]
    if arguments.library == "faiss":
        import faiss

        faiss.omp_set_num_threads(arguments.threads)
        search = partial(faiss.knn, latents.numpy(), codebook.numpy(), 2)  # It has only fp32.
    else:
        search = partial(nearest_codes, latents.to(*compute), codebook.to(*compute), 2)
    compute.seconds_per_run(search, WARM_UP_RUNS)
    print(json.dumps({"seconds": compute.seconds_per_run(search, seconds=arguments.seconds)}))


if __name__ == "__main__":
    main()
