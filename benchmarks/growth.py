"""Time and peak memory at one and at ten times a workload's size.

python benchmarks/growth.py [NAME...]
"""

from measuring import PYTHON, WORKLOADS, chosen, heading, row, runner, timed


def main() -> None:
    heading("workload", "time at 10x over 1x", "MB over the inputs, 1x", "10x")
    for path in chosen(WORKLOADS):
        source = path.read_text()
        idle = f"{source}\ndef job(*inputs): return 0\n"
        runs = [timed(runner("--eager"), source, scale, 2) for scale in (1, 10)]
        inputs = [timed(PYTHON, idle, scale, 1).megabytes for scale in (1, 10)]
        extra = (f"{run.megabytes - base:.0f}" for run, base in zip(runs, inputs, strict=True))
        row(path.stem, f"{runs[1].warm / runs[0].warm:.1f}", *extra)


if __name__ == "__main__":
    main()
