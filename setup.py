"""Asks for the libraries of compiled runs only where loops can be compiled.

Elsewhere they may have no wheel, and runner must still install, to run scripts plain. A marker
cannot tell a free-threaded, debug or 32-bit build, so the interpreter that builds is asked too.
"""

import runpy
import tomllib

from setuptools import setup

support = runpy.run_path("runner/cpython/support.py")
with open("pyproject.toml", "rb") as file:
    groups = tomllib.load(file)["dependency-groups"]

marker = "implementation_name == 'cpython' and python_version <= '{}.{}'".format(*support["NEWEST"])
native = [] if support["untested"]() else [f"{need}; {marker}" for need in groups["native"]]
setup(install_requires=[*groups["everywhere"], *native])
