package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// ticksPerSecond is fixed for /proc on Linux.
const ticksPerSecond = 100

// cpuSeconds sums what the broker, its bookie and the daemon have used.
func (b *bench) cpuSeconds() (float64, error) {
	broker, daemon := b.cluster.ProcessIDs()
	seconds := 0.0
	for _, id := range []int{broker, daemon} {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
		if err != nil {
			return 0, fmt.Errorf("the benchmark reads CPU time from Linux's /proc: %w", err)
		}
		const userTime, systemTime = 11, 12 // counted from after the command's name
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		for _, field := range []int{userTime, systemTime} {
			ticks, err := strconv.ParseFloat(fields[field], 64)
			if err != nil {
				return 0, err
			}
			seconds += ticks / ticksPerSecond
		}
	}
	return seconds, nil
}

// memory gives the daemon's peak resident size, and what the hook says that it holds.
func (b *bench) memory(ctx context.Context) (daemonBytes, hookBytes float64, err error) {
	_, daemon := b.cluster.ProcessIDs()
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", daemon))
	page, pageErr := b.cluster.Metrics(ctx)
	kilobytes, peakErr := sumOf(`VmHWM:\s*(\d+)`, string(status))
	hookBytes, err = sumOf(`(?m)^filterd_hook_memory_bytes\{.*\} (\S+)`, page)
	return kilobytes * 1024, hookBytes, errors.Join(statusErr, pageErr, peakErr, err)
}

func sumOf(pattern, text string) (sum float64, err error) {
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
	if matches == nil {
		return 0, fmt.Errorf("nothing matches %s", pattern)
	}
	for _, match := range matches {
		value, parseErr := strconv.ParseFloat(match[1], 64)
		sum, err = sum+value, errors.Join(err, parseErr)
	}
	return sum, err
}
