package main

import (
	"slices"
	"strings"
	"testing"
)

// commandsFrom lists a command and all below it, as its help names them.
func commandsFrom(t *testing.T, path ...string) [][]string {
	_, help, _ := invoke(t, "", append([]string{"help"}, path...)...)
	_, list, _ := strings.Cut(help, "Available Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	all := [][]string{path}
	for line := range strings.Lines(list) {
		all = append(all, commandsFrom(t, append(slices.Clip(path), strings.Fields(line)[0])...)...)
	}
	return all
}

func TestOneAliasServesEveryCommand(t *testing.T) {
	address := newFakeBroker(t).URL
	alias := []string{"--admin-service-url", address}
	for _, flag := range connectionFlags {
		if alias = append(alias, "--"+flag.name); !flag.isSwitch {
			alias = append(alias, address)
		}
	}
	all := commandsFrom(t)
	if !slices.ContainsFunc(all, func(path []string) bool { return slices.Equal(path, []string{"sub", "set"}) }) {
		t.Fatalf("the commands are %q", all)
	}
	for _, path := range all {
		_, want, _ := invoke(t, "", slices.Concat(path, []string{"--help"})...)
		for _, args := range [][]string{slices.Concat(alias, path), slices.Concat(path, alias)} {
			if status, stdout, stderr := invoke(t, "", append(args, "--help")...); status != 0 || stdout != want {
				t.Errorf("%q: exit %d: %.100s%s", path, status, stdout, stderr)
			}
		}
	}
	if status, stdout, stderr := invoke(t, "{}", append(alias, "eval", "TRUE")...); status != 0 || stdout != "{}\n" {
		t.Errorf("eval: exit %d: %s%s", status, stdout, stderr)
	}
}
