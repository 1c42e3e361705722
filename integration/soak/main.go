// Command soak sends numbered messages through a real broker while the daemon,
// the broker and the consumers fail, and has package history check what arrived.
//
// It exits 1 on a violation, and 2 if it could not do the run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

func main() {
	p := plan{name: "soak", progress: os.Stderr}
	flag.Uint64Var(&p.seed, "seed", 1, "fixes the messages, the selectors and the order of the faults")
	flag.IntVar(&p.messages, "messages", 1_000_000, "how many to send, over all topics")
	faults := flag.Int("faults", 100, "how many to inject")
	twoBrokers := flag.Bool("two-brokers", false, "move the topics between two brokers, in place of restarting one")
	flag.StringVar(&p.plant, "plant", "", "do a wrong that the checker must find: "+strings.Join(plants, ", "))
	flag.Parse()

	passed, err := execute(p, *faults, *twoBrokers)
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(2)
	}
	if !passed {
		os.Exit(1)
	}
}

func execute(p plan, faults int, twoBrokers bool) (passed bool, err error) {
	switch {
	case flag.NArg() > 0:
		return false, fmt.Errorf("unexpected argument %q; -help lists the flags", flag.Arg(0))
	case p.messages < 1 || faults < 0:
		return false, errors.New("-messages must be positive, and -faults cannot be negative")
	case p.plant != "" && !slices.Contains(plants, p.plant):
		return false, fmt.Errorf("-plant is one of %s, not %q", strings.Join(plants, ", "), p.plant)
	}
	p.rounds = planRounds(p, faults, twoBrokers)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Fprintln(p.progress, "starting Pulsar")
	c, err := startCluster(ctx, twoBrokers)
	if err != nil {
		return false, err
	}
	defer func() {
		folder, unsaved := c.saveLogs()
		fmt.Fprintln(p.progress, "the logs are in", folder)
		err = errors.Join(err, unsaved, c.stop())
	}()
	result, err := soak(ctx, c, p)
	if err != nil {
		return false, err
	}
	return result.passed(), result.write(os.Stdout)
}

func planRounds(p plan, faults int, twoBrokers bool) []round {
	kinds := slices.Concat(daemonFaults, topicFaults, brokerFaults)
	if twoBrokers {
		kinds = slices.Concat(daemonFaults, topicFaults, []*fault{move})
	}
	rounds := drawRounds(rand.New(rand.NewPCG(p.seed, 1)), kinds, faults)
	if p.plant != "" || len(rounds) == 0 {
		rounds = append(rounds, round{backlog: true}) // a plant needs the consumers to be away
	}
	return rounds
}
