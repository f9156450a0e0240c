"""Rewrite the suite's StableHLO files, at both sizes, from their definitions in JAX.

usage: export_workloads.py [NAME...]
"""

import argparse

from gpu_workloads import gpu_sized
from suite import source_of
from workloads import WORKLOADS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS))
    for name in parser.parse_args().names:
        source_of(name).write_text(WORKLOADS[name].exported())
        source_of(name, gpu_sized=True).write_text(gpu_sized(name).exported())


if __name__ == "__main__":
    main()
