package jms

import "strings"

// KeyDryRun is the subscription property that has verdicts counted and not applied.
const KeyDryRun = "filterd.dryRun"

// IsDryRunKey reports whether key is [KeyDryRun], which alone of the keys may have any case.
func IsDryRunKey(key string) bool { return strings.EqualFold(key, KeyDryRun) }

// IsDryRun takes any value but false as yes, as the broker plugin does, so that a misspelling deletes nothing.
func IsDryRun(properties map[string]string) bool {
	for key, value := range properties {
		if IsDryRunKey(key) && !strings.EqualFold(value, "false") {
			return true
		}
	}
	return false
}
