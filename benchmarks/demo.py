"""Runs a script under Python and under runner, and shows that only the time differs."""

import subprocess
import sys
import time


def timed(label: str, *arguments: str) -> tuple[str, float]:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, text=True)
    seconds = time.perf_counter() - start
    print(f"{label} ({seconds:.2f} s)\n{done.stdout}", flush=True)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout, seconds


def main(script: str) -> None:
    submit = ("-m", "runner", "submit", script)
    expected, python = timed(f"python {script}", script)
    first_output, first = timed(f"runner submit {script}", *submit)
    second_output, second = timed("the same again, with its kernels cached", *submit)
    if not expected == first_output == second_output:
        sys.exit("The results differ.")
    print(f"The results are equal. Speedup: {python / first:.1f}x, then {python / second:.1f}x.")


if __name__ == "__main__":
    main(sys.argv[1])
