#!/bin/sh
# Runs a command with kubectl, docker-compose, promtool, SeaweedFS, Firefox and geckodriver on its PATH. Those that are
# missing go into .venv, or for Firefox come from apt, where that is possible;
# the tests that need the others are skipped.
# Usage: tests/with-tools.sh COMMAND [ARGUMENT]...
set -eu

tools="$(cd "$(dirname "$0")/.." && pwd)/.venv/tools"
PATH="$PATH:$tools/bin:$tools/debian/usr/bin:$tools-browser/bin"
export PATH

has() {
    command -v "$1" >/dev/null 2>&1
}

for conda in micromamba mamba conda; do
    if ! { has kubectl && has docker-compose && has weed; } && has "$conda"; then
        "$conda" create -y -q -p "$tools" --override-channels -c conda-forge kubernetes-client docker-compose \
            seaweedfs </dev/null >&2 || true
    fi
done

if ! has firefox && has apt-get && [ "$(id -u)" = 0 ]; then
    { apt-get update -qq && apt-get install -y -qq --no-install-recommends firefox-esr; } </dev/null >&2 || true
fi

for conda in micromamba mamba conda; do
    if ! { has firefox && has geckodriver; } && has "$conda"; then
        # shellcheck disable=SC2046
        "$conda" create -y -q -p "$tools-browser" --override-channels -c conda-forge geckodriver \
            $(has firefox || echo firefox) </dev/null >&2 || true
    fi
done

# conda-forge's Prometheus lacks promtool. Debian's is only unpacked, since installing it would start a server.
if ! has promtool && has apt-get; then
    mkdir -p "$tools/debian"
    for package in promtool prometheus; do
        has promtool || (cd "$tools/debian" && apt-get download -qq "$package" && dpkg -x "$package"_*.deb .) >&2 || true
    done
fi

for tool in kubectl docker-compose promtool weed firefox geckodriver; do
    has "$tool" || echo "Could not get $tool from conda-forge or apt. The tests that need it will be skipped." >&2
done

exec "$@"
