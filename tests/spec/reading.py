"""Reads an input as a spec would."""

from runner.spec.data.inputs import find_input, load_input


def read_input(path, source):
    files = find_input("inputs.x", "", source.model_copy(update={"path": path}))
    return load_input("inputs.x", files, source)
