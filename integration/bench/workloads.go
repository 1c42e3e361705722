package main

import (
	"fmt"
	"strconv"

	"github.com/apache/pulsar-client-go/pulsar"
)

type mode int

const (
	drain     mode = iota // published first, and read from the bookie
	live                  // published while the consumers read
	tail                  // published at a steady rate; latency is measured
	bystander             // as drain; a subscription with no selector is measured
	memory                // as drain, for filterd alone; its memory is measured
	queue                 // published first; message n is for consumer n % period of one Shared subscription
	catchUp               // published while the subscription has no consumer; one connects a little later
	reply                 // a consumer joins a queue for its one message, behind the parked ones
	wide                  // as queue, published while plain consumers read; CPU time is measured
)

// workload is a stream of entries in lanes: entry e is in lane e % period, and
// holds one message that the subscriptions of that lane select.
type workload struct {
	name                   string
	mode                   mode
	entries, batch, bytes  int
	codec                  pulsar.CompressionType
	period, subscriptions  int
	neverRepeats           bool    // no two messages have the same value of the property
	sparse                 bool    // only the messages that are selected have the property
	declared               bool    // filterd's consumers have batch-index acknowledgement on, and say so
	neighbours             int     // other tenants, which hold their shares of the cache
	byMember               bool    // every entry is for every subscription, and each wants another member
	inPayload              bool    // the lane is a field under a JSON schema, and no property
	alone                  bool    // only filterd runs it
	target                 float64 // times the peer's rate; 0 if there is none
	bytesTarget, cpuTarget float64 // at most so many times the peer's; likewise
}

var workloads = []workload{
	{name: "catch-up", mode: catchUp, entries: 100_000, batch: 1, bytes: 200, period: 100, subscriptions: 1, target: 20},
	{name: "catch-up-10x", mode: catchUp, entries: 1_000_000, batch: 1, bytes: 200, period: 1000, subscriptions: 1, alone: true},
	{name: "catch-up-lz4", mode: catchUp, entries: 10_000, batch: 100, bytes: 1024, codec: pulsar.LZ4, period: 100, subscriptions: 1, target: 30},
	{name: "single", entries: 100_000, batch: 1, bytes: 200, period: 100, subscriptions: 1, target: 10},
	{name: "single-unique", entries: 100_000, batch: 1, bytes: 200, period: 100, subscriptions: 1, neverRepeats: true, target: 10},
	{name: "sparse", entries: 100_000, batch: 1, bytes: 200, period: 100, subscriptions: 1, sparse: true, target: 5},
	{name: "single-dense", entries: 100_000, batch: 1, bytes: 200, period: 2, subscriptions: 1, target: 3},
	{name: "single-dense-unique", entries: 100_000, batch: 1, bytes: 200, period: 2, subscriptions: 1, neverRepeats: true, target: 1},
	{name: "batched-lz4", entries: 10_000, batch: 100, bytes: 1024, codec: pulsar.LZ4, period: 100, subscriptions: 1, target: 4},
	{name: "batched-zstd", entries: 10_000, batch: 100, bytes: 1024, codec: pulsar.ZSTD, period: 100, subscriptions: 1, target: 4},
	{name: "batched-dense", entries: 5000, batch: 100, bytes: 1024, codec: pulsar.LZ4, period: 2, subscriptions: 1, target: 3},
	{name: "mixed", entries: 3000, batch: 100, bytes: 1024, codec: pulsar.LZ4, period: 1, subscriptions: 1, declared: true, target: 3, bytesTarget: 0.1},
	{name: "mixed-default", entries: 3000, batch: 100, bytes: 1024, codec: pulsar.LZ4, period: 1, subscriptions: 1, target: 4, bytesTarget: 0.1},
	mixedFanOut("mixed-fan-out", 0, 0, 0),
	mixedFanOut("mixed-crowded", 99, 2, 1),
	fanOut("fan-out-1", drain, 4000, 1, 0),
	fanOut("fan-out-10", drain, 4000, 10, 0),
	fanOut("fan-out", drain, 4000, 100, 20),
	{name: "needle", entries: 10_000, batch: 1000, bytes: 12, period: 1000, subscriptions: 1, target: 10},
	{name: "payload", entries: 50_000, batch: 1, bytes: 1024, period: 100, subscriptions: 1, inPayload: true},
	{name: "payload-batched", entries: 5000, batch: 100, bytes: 1024, codec: pulsar.LZ4, period: 100, subscriptions: 1, inPayload: true},
	{name: "live", mode: live, entries: 100_000, batch: 1, bytes: 200, period: 100, subscriptions: 1, target: 1},
	{name: "live-unique", mode: live, entries: 100_000, batch: 1, bytes: 200, period: 100, subscriptions: 1, neverRepeats: true, target: 1},
	{name: "live-sparse", mode: live, entries: 100_000, batch: 1, bytes: 200, period: 100, subscriptions: 1, sparse: true, target: 1},
	fanOut("live-fan-out", live, 1000, 100, 8),
	fanOut("bystander", bystander, 4000, 100, 1),
	{name: "tail", mode: tail, entries: 3000, batch: 1, bytes: 200, period: 2, subscriptions: 1},
	{name: "tail-unique", mode: tail, entries: 3000, batch: 1, bytes: 200, period: 2, subscriptions: 1, neverRepeats: true},
	{name: "queue", mode: queue, entries: 10_000, batch: 1, bytes: 200, period: 10},
	{name: "queue-batched", mode: queue, entries: 100, batch: 100, bytes: 200, period: 10},
	{name: "reply", mode: reply, entries: 100_000, batch: 1, bytes: 200, period: 1, alone: true},
	{name: "queue-narrow", mode: wide, entries: 20_000, batch: 1, bytes: 200, period: 10},
	{name: "queue-wide", mode: wide, entries: 20_000, batch: 1, bytes: 200, period: 1000},
	fanOut("memory", memory, 4000, 100, 0),
	fanOut("memory-10x", memory, 40_000, 100, 0),
}

func fanOut(name string, m mode, entries, subscriptions int, target float64) workload {
	return workload{name: name, mode: m, entries: entries, batch: 100, bytes: 1024, codec: pulsar.LZ4, period: 100, subscriptions: subscriptions, target: target}
}

func mixedFanOut(name string, neighbours int, target, cpuTarget float64) workload {
	return workload{
		name: name, entries: 3000, batch: 100, bytes: 1024, codec: pulsar.LZ4, period: 1, subscriptions: 100, byMember: true,
		neighbours: neighbours, target: target, cpuTarget: cpuTarget,
	}
}

// tiny keeps the workload's kind and little of its size.
func (w workload) tiny() workload {
	w.period, w.batch = min(w.period, 10), min(w.batch, 10)
	w.entries, w.subscriptions, w.neighbours = 50, min(w.subscriptions, 3), min(w.neighbours, 1)
	return w
}

// isMixed reports whether every batch holds a match, so that a filter of whole entries saves nothing.
func (w workload) isMixed() bool { return w.batch > 1 && w.period == 1 }

func (w workload) messages() int { return w.entries * w.batch }

// lane counts down from the last, so that the first subscription's last match ends the stream.
func (w workload) lane(subscription int) int { return w.period - 1 - subscription%w.period }

// match returns the number of the message that an entry's lane selects.
func (w workload) match(entry int) int { return entry*w.batch + entry/w.period%w.batch }

func (w workload) properties(number int) map[string]string {
	if w.mode == queue || w.mode == wide || w.mode == reply {
		return map[string]string{"lane": strconv.Itoa(number % w.period)}
	}
	if w.byMember {
		return map[string]string{"lane": strconv.Itoa(number % w.batch)}
	}
	if w.sparse && number%w.period != w.lane(0) {
		return nil
	}
	lane := "none"
	if entry := number / w.batch; number == w.match(entry) {
		lane = strconv.Itoa(entry % w.period)
	}
	if w.neverRepeats {
		lane = strconv.Itoa(number) + "-" + lane
	}
	return map[string]string{"lane": lane}
}

func (w workload) selector(lane int) string {
	if w.inPayload {
		return fmt.Sprintf("route.lane = '%d'", lane)
	}
	if w.neverRepeats {
		return fmt.Sprintf("lane LIKE '%%-%d'", lane)
	}
	return fmt.Sprintf("lane = '%d'", lane)
}

// contestant is a way to filter. filter is its name in the broker, or empty if the consumer filters.
type contestant struct{ name, filter string }

const ours, peer, oracle, clientSide = "filterd", "Starlight", "oracle", "client-side"

var contestants = []contestant{{ours, "jms"}, {peer, "peer"}, {oracle, "oracle"}, {clientSide, ""}}
