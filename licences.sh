#!/usr/bin/env bash
# Gathers the licences of what the program and the plugin bundle into a folder. It takes the folder, and the platforms as OS-ARCH.
set -euo pipefail
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift

copy_licences() { # from, to
	mkdir -p "$2"
	find "$1" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \) ! -name '*.toml' ! -name '*.go' -exec install -m 644 {} "$2" \;
}

copy_licences "$(go env GOROOT)" "$folder/go/std"
for platform; do
	CGO_ENABLED=0 GOOS=${platform%-*} GOARCH=${platform#*-} \
		go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/filterd
done | sort -u | while read -r module source; do
	copy_licences "$source" "$folder/go/$module"
	if [[ -z $(find "$folder/go/$module" -maxdepth 1 -type f) ]]; then
		echo "$module has no licence file" >&2
		exit 1
	fi
done

# Most jars name their licence and carry no copy. Apache's text comes with grpc-netty-shaded.
jars=$(mktemp -d "$folder/jars.XXXX")
unshaded=animal-sniffer-annotations
mvn --batch-mode --quiet -f hook/pom.xml org.codehaus.mojo:license-maven-plugin:2.7.1:add-third-party dependency:copy-dependencies \
	-Dlicense.excludedScopes=provided,test -Dlicense.excludedArtifacts=$unshaded -Dlicense.failOnMissing -Dlicense.force -Dlicense.outputDirectory="$folder/java" \
	-DincludeScope=runtime -DexcludeArtifactIds=$unshaded -Dmdep.stripVersion -DoutputDirectory="$jars"
for jar in "$jars"/*.jar; do
	mkdir -p "${jar%.jar}/META-INF"
	(cd "${jar%.jar}" && jar --extract --file "$jar" META-INF/LICENSE META-INF/NOTICE google/protobuf/any.proto)
	copy_licences "${jar%.jar}/META-INF" "$folder/java/$(basename "$jar" .jar)"
done
sed '/^$/,$d; s|^// \{0,1\}||' "$jars/protobuf-javalite/google/protobuf/any.proto" >"$folder/java/protobuf-javalite/LICENSE"
rm -r "$jars"
find "$folder" -type d -empty -delete
