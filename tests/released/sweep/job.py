"""The sweep whose checkpoint is in saved/. It was killed at its fourth point, on Python 3.11."""

import os
import time

from scaling import scale


def main(rate, n):
    if n == 4 and "HOLD" in os.environ:
        time.sleep(600)
    print(n, "ran", "then" if "HOLD" in os.environ else "now")
    return {"rows": scale(rate, n)}
