package model

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
)

const (
	commonFolder  = "."
	tenantsFolder = "tenants"
	settingsEnd   = ".properties"
	zipEnd        = ".zip"
	maxNameLength = 200
)

// checkName allows one plain file name. Those with a first dot are hidden, as are a ConfigMap's ..data and rsync's drafts.
func checkName(name string) error {
	switch {
	case name == "" || len(name) > maxNameLength:
		return fmt.Errorf("a model's name has 1 to %d bytes, unlike %.40q", maxNameLength, name)
	case strings.ContainsAny(name, `/\`):
		return fmt.Errorf("%.60q is a path; the file site/a.arff of the model directory is named site.a.arff", name)
	case name[0] == '.' || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%.60q is not allowed as a model's name", name)
	}
	return nil
}

// hasFolder is false for a tenant such as "..", which Pulsar allows.
func hasFolder(tenant string) bool { return checkName(tenant) == nil }

func isTrainingData(name string) bool {
	_, isKnown := dataset.FormatOf(name)
	return isKnown
}

func isZip(name string) bool { return strings.EqualFold(path.Ext(name), zipEnd) }

// pathsOf lists where a name may be in a folder: as it stands, and with its dots as separators.
func pathsOf(name string) []string {
	stem, endings := name, []string{zipEnd, ""}
	if isTrainingData(name) || isZip(name) {
		stem, endings = strings.TrimSuffix(name, path.Ext(name)), []string{path.Ext(name)}
	}
	var paths []string
	for _, stem := range slices.Compact([]string{stem, strings.ReplaceAll(stem, ".", "/")}) {
		for _, ending := range endings {
			if !slices.ContainsFunc(strings.Split(stem+ending, "/"), isOutOfReach) {
				paths = append(paths, stem+ending)
			}
		}
	}
	return paths
}

func isOutOfReach(step string) bool {
	return step == "" || step[0] == '.' || strings.EqualFold(step, tenantsFolder)
}

func settingsPathOf(file string) string {
	return strings.TrimSuffix(file, path.Ext(file)) + settingsEnd
}
