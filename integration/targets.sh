#!/usr/bin/env bash
# Unpacks Debian's Mosquitto, Alertmanager and promtool into a folder, with the libraries that this machine
# lacks, for the tests of routes and of alert rules. Unlike installing them, that starts no service.
set -euo pipefail
folder=$1
PATH=$PATH:/usr/sbin

packages=()
command -v mosquitto >/dev/null || packages+=(mosquitto)
command -v alertmanager >/dev/null || command -v prometheus-alertmanager >/dev/null || packages+=(prometheus-alertmanager)
command -v promtool >/dev/null || packages+=(prometheus)
mkdir -p "$folder"
if ((${#packages[@]} == 0)); then
	exit 0
fi
if ! command -v apt-get >/dev/null; then
	echo "Put these programs on the PATH: ${packages[*]#prometheus-}" >&2
	exit 1
fi
cd "$folder"
apt-get install --simulate --no-install-recommends "${packages[@]}" | awk '$1 == "Inst" { print $2 }' | xargs apt-get download
for package in *.deb; do
	dpkg --extract "$package" .
	rm "$package"
done
rm -rf usr/share/doc # its Go examples would join ./...

# Debian's Alertmanager looks for its templates here alone.
templates=/usr/share/prometheus/alertmanager
if [[ -d .$templates && ! -e $templates/default.tmpl ]] && ! install -D -m 644 -t $templates ".$templates"/*.tmpl; then
	echo "Run this as root, or: sudo apt-get install prometheus-alertmanager" >&2
	exit 1
fi
