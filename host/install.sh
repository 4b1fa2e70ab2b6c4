#!/usr/bin/env bash
# Installs the gate's locked packages into the folder $1. The job's own Python is left as it is.
set -euo pipefail

venv=$1
lock="$(dirname "$0")/../requirements.lock"
cmp -s "$lock" "$venv/requirements.lock" && exit

# The job may have chosen an older Python for its agent, so look further than the first on PATH.
for python in python3 python3.{13,12,11} /usr/bin/python3 "${RUNNER_TOOL_CACHE:-}"/Python/3.*/*/bin/python3; do
  if "$python" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    "$python" -I -m venv --clear "$venv"
    # uv installs the rest in a quarter of pip's time.
    sed -n '/^uv==/,/[^\\]$/p' "$lock" >"$venv/uv.txt"
    "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check --require-hashes -r "$venv/uv.txt"
    "$venv/bin/uv" pip install --quiet --no-cache --no-config --python "$venv" --require-hashes -r "$lock"
    cp "$lock" "$venv/"
    exit
  fi
done

echo "::error::Prediction Gate needs Python 3.11 or newer with venv. Add an actions/setup-python step before it."
exit 3
