"""Run a script as `__main__`, load its modules, and hook their loops."""

from runner.loader.hooking import compile_hooked
from runner.loader.script import Script, run_script

__all__ = ["Script", "compile_hooked", "run_script"]
