#!/bin/bash
set -euo pipefail

target="$(cd "$(dirname "$0")/../../.." && pwd)/.stack/actionlint"
[ -x "$target/bin/actionlint" ] || micromamba create -y -q -p "$target" -c conda-forge actionlint docker-compose
