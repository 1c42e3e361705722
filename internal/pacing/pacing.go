// Package pacing lets the daemon interrupt a judge, which package subscription offers to nobody else.
package pacing

// Holder is embedded in a public type, to which it adds no exported name.
type Holder struct{ yield func() bool }

func (h *Holder) held() *Holder { return h }

// SetYield has a *subscription.Judge call yield between the members of a batch, and between scores, after about
// each millisecond of work. If that returns false, the entry is left unreadable.
func SetYield(judge interface{ held() *Holder }, yield func() bool) { judge.held().yield = yield }

// YieldOf returns what was set, or nil.
func YieldOf(h *Holder) func() bool { return h.yield }
