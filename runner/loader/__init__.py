"""Run a script as `__main__`, load its modules, and hook their loops."""

from runner.loader.hooking import compile_hooked
from runner.loader.module import ScriptModule, reported_from_script, scripts_part
from runner.loader.script import Script, run_script

__all__ = [
    "Script",
    "ScriptModule",
    "compile_hooked",
    "reported_from_script",
    "run_script",
    "scripts_part",
]
