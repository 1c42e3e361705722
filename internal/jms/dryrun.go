package jms

// KeyDryRun is the subscription property that has verdicts counted and not applied.
const KeyDryRun = "filterd.dryRun"

// IsDryRun takes any value but false as yes, as the broker plugin does, so that a misspelling deletes nothing.
func IsDryRun(properties map[string]string) bool {
	value, stated := properties[KeyDryRun]
	return stated && value != "false"
}
