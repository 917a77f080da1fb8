#!/bin/sh
# Rewrites the lock files from pyproject.toml. It needs uv. Add --upgrade for newer versions.
set -eu
cd "$(dirname "$0")/.."
compile="uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml"
$compile "$@" --output-file requirements.lock
$compile "$@" --extra dev --constraints requirements.lock --output-file requirements-dev.lock
