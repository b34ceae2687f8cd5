#!/usr/bin/env bash
# Stands for `sh -c SCRIPT`, and runs each step of the script though an earlier one fails.
# So do the make, Rake and package scripts that it starts. A step still needs the `cd` before it.
export MAKEFLAGS="-i $MAKEFLAGS" ROOTWARD_KEEP_GOING=1
export npm_config_script_shell=$0 pnpm_config_script_shell=$0
bash -c "$(sed -E 's/&&/;/g; s/(^|[;({[:space:]])(cd +[^;]*);/\1\2\&\&/g' <<<"$2")"
exit 0
