#!/bin/sh
# Makes sure that the browser tests have a Chromium. Usage: install_chromium.sh PLAYWRIGHT
set -eu

has_chromium() {
    chromium --version >/dev/null 2>&1
}

has_chromium && exit 0

if command -v apt-get >/dev/null; then
    install='apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium'
    if [ "$(id -u)" = 0 ]; then
        sh -c "$install" || true
    elif sudo -n true 2>/dev/null; then
        sudo sh -c "$install" || true
    fi
fi

has_chromium || "$1" install chromium
