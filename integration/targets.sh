#!/usr/bin/env bash
# Puts Mosquitto, Alertmanager and promtool into a folder, for the tests of routes and of alert rules. Debian's packages are
# unpacked there with the libraries that this machine lacks, which needs no root and starts no service.
set -euo pipefail
folder=$1
PATH=$PATH:/usr/sbin

packages=()
command -v mosquitto >/dev/null || packages+=(mosquitto)
command -v promtool >/dev/null || packages+=(prometheus)
mkdir -p "$folder"
cd "$folder"
# Debian's Alertmanager starts only if its templates are in /usr/share.
if ! command -v alertmanager >/dev/null && ! command -v prometheus-alertmanager >/dev/null; then
	GOBIN=$PWD/usr/bin go install github.com/prometheus/alertmanager/cmd/alertmanager@v0.28.1
fi
if ((${#packages[@]} == 0)); then
	exit 0
fi
if ! command -v apt-get >/dev/null; then
	echo "Put these programs on the PATH: ${packages[*]}" >&2
	exit 1
fi
apt-get install --simulate --no-install-recommends "${packages[@]}" | awk '$1 == "Inst" { print $2 }' | xargs apt-get download
for package in *.deb; do
	dpkg --extract "$package" .
	rm "$package"
done
rm -rf usr/share/doc # its Go examples would join ./...
