package subscription

// Models is a directory of models. No selector can name one yet.
type Models struct{}

// IsOutdated reports whether a model that the rule names has come, changed or gone.
func (r *Rule) IsOutdated() bool { return false }
