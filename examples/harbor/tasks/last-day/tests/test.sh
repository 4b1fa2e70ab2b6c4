#!/bin/sh
# ROOT is empty in a container.
grep -cx refund "$ROOT/app/decision.txt" > "$ROOT/logs/verifier/reward.txt"
