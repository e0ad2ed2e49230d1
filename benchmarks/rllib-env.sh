#!/bin/sh
# Make .venv-rllib, the environment that rllib_side.py runs in, unless it is there and up to date.
set -eu
cd "$(dirname "$0")/.."
requirements=benchmarks/rllib-requirements.txt
environment=.venv-rllib

# The copy is written last, so an install that was cut short is taken up again.
if ! cmp -s "$requirements" "$environment/requirements.txt"; then
    "${PYTHON:-python3}" -m venv "$environment"
    "$environment/bin/python" -m pip install --quiet --requirement "$requirements"
    cp "$requirements" "$environment/requirements.txt"
fi
