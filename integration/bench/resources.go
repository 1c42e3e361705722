package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// ticksPerSecond is fixed for /proc on Linux.
const ticksPerSecond = 100

// cpuSeconds sums what the broker, its bookie and the daemon have used.
func (b *bench) cpuSeconds() (float64, error) {
	broker, daemon := b.cluster.ProcessIDs()
	brokerSeconds, _, brokerErr := readStat(fmt.Sprintf("/proc/%d/stat", broker))
	daemonSeconds, _, daemonErr := readStat(fmt.Sprintf("/proc/%d/stat", daemon))
	return brokerSeconds + daemonSeconds, errors.Join(brokerErr, daemonErr)
}

// compilerSeconds sums what the broker's JIT compiler has used.
func (b *bench) compilerSeconds() (sum float64) {
	broker, _ := b.cluster.ProcessIDs()
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", broker))
	for _, path := range threads {
		if seconds, name, err := readStat(path); err == nil && strings.Contains(name, "Compiler") { // threads come and go
			sum += seconds
		}
	}
	return sum
}

func readStat(path string) (cpuSeconds float64, name string, err error) {
	stat, err := os.ReadFile(path)
	if err != nil {
		return 0, "", fmt.Errorf("the benchmark reads CPU time from Linux's /proc: %w", err)
	}
	const userTime, systemTime = 11, 12 // counted from after the command's name
	end := bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[end+1:]))
	user, userErr := strconv.ParseFloat(fields[userTime], 64)
	system, systemErr := strconv.ParseFloat(fields[systemTime], 64)
	return (user + system) / ticksPerSecond, string(stat[:end]), errors.Join(userErr, systemErr)
}

// bytesRead counts all that this process has read, which in a round is what the broker sends its consumers.
func bytesRead() (float64, error) {
	counters, err := os.ReadFile("/proc/self/io")
	if err != nil {
		return 0, err
	}
	return sumOf(`rchar: (\d+)`, string(counters))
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
