#!/bin/bash
# Podman, a toolchain for each test runner, and the official SWE-bench harness.
set -euo pipefail

root="$(cd "$(dirname "$0")/../../.." && pwd)"
target="$root/.stack/sandboxes"

missing=()
for pair in bwrap:bubblewrap podman:podman runc:runc go:golang-go npm:npm cargo:cargo mvn:maven javac:default-jdk-headless cmake:cmake gcc:gcc \
    bundle:bundler rake:rake rspec:ruby-rspec phpunit:phpunit mix:elixir; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
if [ "${#missing[@]}" -gt 0 ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi
command -v pnpm >/dev/null || npm install --global --silent pnpm@10
if ! command -v gradle >/dev/null; then
    micromamba create -y -q -p /opt/gradle --override-channels -c conda-forge gradle
    ln -sf /opt/gradle/bin/gradle /usr/local/bin/gradle
fi
[ -f "$target/ready" ] && exit

mkdir -p "$target"
python3 -m venv --clear "$target/venv"
"$target/venv/bin/pip" install -q --no-compile swebench==5.0.2 django==5.2
touch "$target/ready"
