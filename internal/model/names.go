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

// checkName allows a path that only goes down, and passes by nothing hidden and by no tenant's folder.
func checkName(name string) error {
	switch {
	case name == "" || len(name) > maxNameLength:
		return fmt.Errorf("a model's name has 1 to %d bytes, unlike %.40q", maxNameLength, name)
	case !isPlain(name) || slices.ContainsFunc(strings.Split(name, "/"), isOutOfReach):
		return fmt.Errorf("%.60q is not allowed as a model's name: it is a path down from the model directory, and no part is %q or starts with a dot", name, tenantsFolder)
	}
	return nil
}

func isPlain(name string) bool {
	return utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl) && !strings.Contains(name, `\`)
}

// hasFolder is false for a tenant such as "..", which Pulsar allows.
func hasFolder(tenant string) bool {
	return tenant != "" && tenant[0] != '.' && isPlain(tenant) && !strings.Contains(tenant, "/")
}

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

// isOutOfReach hides what starts with a dot, such as a ConfigMap's ..data and rsync's drafts.
func isOutOfReach(step string) bool {
	return step == "" || step[0] == '.' || strings.EqualFold(step, tenantsFolder)
}

func settingsPathOf(file string) string {
	return strings.TrimSuffix(file, path.Ext(file)) + settingsEnd
}
