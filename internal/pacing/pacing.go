// Package pacing lets the daemon interrupt a judge, which package subscription offers to nobody else.
package pacing

// SetYield has a *subscription.Judge call yield between the members of a batch, and between scores, after about
// each millisecond of work. If that returns false, the entry is left unreadable. Package subscription sets it.
var SetYield func(judge any, yield func() bool)
